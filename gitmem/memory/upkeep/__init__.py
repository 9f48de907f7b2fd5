"""How a person looks after memory: editing an entity, moving something to another scope, and tidying up."""
