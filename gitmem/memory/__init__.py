"""What users do with a scope, one module a job."""
