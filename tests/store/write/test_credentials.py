"""The credentials here are made up on the spot, so that no scanner finds one in this file."""

import base64
import random
import string

import pytest
from support import OPTIONS, all_objects, create, entity, lines, observations, observe, run

from gitmem.errors import Refused
from gitmem.memory import facts, graph
from gitmem.memory.notes.edit import rename_entity
from gitmem.model import credentials


def noise(length, letters=string.ascii_letters + string.digits):
    return "".join(random.Random(length).choices(letters, k=length))


HEX, CAPITALS = "0123456789abcdef", string.ascii_uppercase
TOKEN = "ghp_" + noise(36)
KEY = "-----BEGIN {0}PRIVATE KEY-----{1}" + noise(64) + "{1}" + noise(20) + "=={1}-----END {0}PRIVATE KEY-----"


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("private key", KEY.format("OPENSSH ", "\n")),
        ("private key", KEY.format("", "\\n")),
        ("private key", KEY.format("RSA ", " ")),
        ("private key", KEY.format("RSA ", "\n").replace("\n", "\nProc-Type: 4,ENCRYPTED\n\n", 1)),
        ("AWS", "AKIA" + noise(16, string.ascii_uppercase)),
        ("AWS", "aws_secret_access_key = " + noise(40)),
        ("AWS", "AWS_SECRET_ACCESS_KEY=" + noise(40)),
        ("Google", "AIza" + noise(35)),
        ("Azure", "AccountKey=" + noise(86) + "=="),
        ("GitHub", TOKEN),
        ("GitHub", f"github_pat_{noise(22)}_{noise(59)}"),
        ("GitHub", "line\\n" + TOKEN),
        ("GitHub", "token%3D" + TOKEN),
        ("private key", KEY.format("", "\n> ")),
        ("password in a URL", f"amqp://app:%40{noise(9)}@db.internal"),
        ("GitLab", "glpat-" + noise(20)),
        ("Anthropic", "sk-ant-api03-" + noise(93)),
        ("OpenAI", "sk-proj-" + noise(100)),
        ("OpenAI", "sk-" + noise(48)),
        ("Hugging Face", "hf_" + noise(34)),
        ("Slack", f"xoxb-{noise(12, string.digits)}-{noise(24)}"),
        ("NVIDIA", "nvapi-" + noise(64)),
        ("Telegram", f"https://api.telegram.org/bot{noise(10, string.digits)}:AA{noise(33)}"),
        ("JSON Web Token", f"eyJ{noise(30)}.eyJ{noise(50)}.{noise(43)}"),
        ("bearer token", f'curl -H "Authorization: Bearer 7{noise(31)}'),
        ("bearer token", f'{{"authorization": "bearer 7{noise(31)}'),
        ("Stripe", "sk_live_" + noise(24)),
        ("password in a URL", f"postgres://app:{noise(9)}@db.internal/x"),
        ("password in a URL", f"redis://:{noise(9)}@db.internal"),
        ("password in an address", f"jdbc:mysql://db.internal/x?user=app&password={noise(14)}"),
        ("password in an address", f"Server=db.internal;User Id=app;Password={noise(14)};"),
        ("password in an address", f"Password={noise(10)};Server=db.internal"),
        ("password in an address", f"Connect with Pwd={noise(14)}; User Id=app"),
        ("password in an address", "Server=db.internal;Password=Summer2024"),
        ("password in an address", f"Driver=x; UID=app; PWD={noise(14)}"),
        ("in a setting", f"DB_PASSWORD=7{noise(13)}"),
        ("in a setting", f'export JWT_SECRET="{noise(64, HEX)}"'),
        ("in a setting", f"API_TOKEN={'a' * 8}{'7' * 8}{noise(16, HEX)}"),
        ("in a setting", f"PGPASSWORD=7{noise(4)}!{noise(3)}#{noise(5)} psql"),
        ("in a setting", f"POSTGRES_PASSWORD: 7{noise(15)}"),
        ("in a setting", f"SECRET_KEY = '7{noise(49)}'"),
        ("in a setting", f"Run it with --password=7{noise(11)}"),
        ("password in a header", "authorization: basic " + base64.b64encode(f"app:{noise(9)}".encode()).decode()),
        ("token in a header", f"Authorization: Token 7{noise(39)}"),
        ("token in a header", f'{{"X-API-Key": "7{noise(31)}'),
        ("token in a URL", f"https://api.internal/v1?page=2&access_token=7{noise(31)}"),
        ("token in a URL", f"https://chat.googleapis.com/v1/spaces/A/messages?key=k&token=7{noise(43)}%3D"),
        ("token in a URL", f"https://x.blob.core.windows.net/a?sv=2024&sig=7{noise(42)}%3D"),
        ("Slack webhook", f"hooks.slack.com/services/T{noise(8, CAPITALS)}/B{noise(10, CAPITALS)}/{noise(24)}"),
        ("Slack webhook", f"hooks.slack.com/triggers/T{noise(8, CAPITALS)}/{noise(13, '123')}/{noise(32, HEX)}"),
        ("Slack token", f"xapp-1-A{noise(10, CAPITALS)}-{noise(13, '123')}-{noise(64, HEX)}"),
        ("Discord webhook", f"https://ptb.discord.com/api/v10/webhooks/{noise(19, '123')}/{noise(68)}"),
        ("Teams webhook", f"https://a.webhook.office.com/webhookb2/a@b/IncomingWebhook/{noise(32, HEX)}/{noise(36)}"),
        ("Zapier webhook", f"https://hooks.zapier.com/hooks/catch/1234567/{noise(7, HEX)}"),
        ("SendGrid", f"SG.{noise(22)}.{noise(43)}"),
        ("Terraform", f"{noise(14)}.atlasv1.{noise(67)}"),
        ("Tailscale", f"tskey-auth-{noise(12)}-{noise(32)}"),
        ("Grafana", f"glsa_{noise(32)}_{noise(8, HEX)}"),
        ("Postman", f"PMAK-{noise(24, HEX)}-{noise(34, HEX)}"),
        ("age secret", "AGE-SECRET-KEY-1" + noise(58, CAPITALS)),
        *((kind, start + noise(48, HEX)) for kind, start in [("Shopify", "shpat_"), ("Pulumi", "pul-")]),
        *((kind, start + noise(48, HEX)) for kind, start in [("Databricks", "dapi"), ("Supabase", "sbp_")]),
        ("RubyGems", "rubygems_" + noise(48, HEX)),
        *((kind, start + noise(64)) for kind, start in [("Stripe", "whsec_"), ("Sentry", "sntryu_")]),
        *((kind, start + noise(64)) for kind, start in [("Docker", "dckr_pat_"), ("Vault", "hvs.")]),
        *((kind, start + noise(64)) for kind, start in [("Doppler", "dp.st.dev."), ("PlanetScale", "pscale_pw_")]),
        *((kind, start + noise(64)) for kind, start in [("Linear", "lin_api_"), ("Notion", "ntn_")]),
        *((kind, start + noise(120)) for kind, start in [("Perplexity", "pplx-"), ("1Password", "ops_eyJ")]),
    ],
    ids=lambda value: value[:12],
)
def test_each_kind_is_refused_by_name_and_not_repeated(scope, kind, text):
    with pytest.raises(Refused, match=kind) as refusal:
        facts.save(scope, OPTIONS, f"{text}, they said", "confirmed")

    assert text[-12:] not in str(refusal.value)
    assert text[:30] not in str(refusal.value)
    assert scope.tip is None


@pytest.mark.parametrize(
    "text",
    [
        "GitHub tokens start with ghp_ and OpenAI's with sk-",
        "A key file opens with -----BEGIN RSA PRIVATE KEY----- and ends with -----END RSA PRIVATE KEY-----",
        "Fixed in " + noise(40, "0123456789abcdef"),
        "123e4567-e89b-12d3-a456-426614174000",
        '{"url":"https://acme.com","owner":"bob@acme.com"} [https://acme.com](mailto:bob@acme.com)',
        "http://localhost:3000?email=bob@corp.com docker://alpine:3.19@sha256:0a 网站https://acme.cn，邮箱:bob@acme.cn",
        "https://user:YOUR_GITHUB_TOKEN@github.com/x https://user:$TOKEN@github.com/x",
        "AKIAIOSFODNN7EXAMPLE",
        "Authorization: Bearer $TOKEN, Authorization: Bearer MY_OAUTH2_ACCESS_TOKEN_GOES_IN",
        "Authorization: Bearer tokens-are-checked-by-the-gateway, and a JWT starts with eyJhbGciOiJIUzI1NiJ9.eyJ",
        "ghp_" + "x" * 36,
        "Authorization: Basic authentication, Authorization: Basic dXNlcjpwYXNzd29yZA== and X-API-Key: $API_KEY",
        "https://hooks.slack.com/services/T00000000/B00000000/" + "X" * 24,
        "?user=app&password=${DB_PASS}&password=<password>&password=$PW_OF_DB&password=changeme, ?password=password.",
        "?token=YOUR_TOKEN_GOES_HERE_1&page_token=" + noise(40) + "&key=name&token=abc",
        "connect(user=name, password=settings.db_password); password=read_secret()",
        "sk-ant-api03-your-key-goes-here-and-it-is-quite-long",
        "The task-" + noise(40),
        "sk-learn-is-a-library-for-machine-learning-in-python",
        "postgres://user:password@localhost/db, postgres://postgres:postgres@db and mysql://u:${DB_PASS}@h",
        "https://me:<token>@example.com, https://me:****@example.com and ssh://git@example.com:22/a@b",
    ],
)
def test_ordinary_text_passes(text):
    assert list(credentials.find(text)) == []


@pytest.mark.parametrize(
    "text",
    [
        "POSTGRES_PASSWORD=postgres, MYSQL_ROOT_PASSWORD=test1234, JWT_SECRET=dev-only-32-bytes and API_KEY=<yours>",
        "DB_PASSWORD=$DB_PASSWORD_2 or ${DB2_PASSWORD} or APP_SECRET=$(cat key2file) or API_TOKEN=op://prod/stripe2024/key",
        "API_TOKEN=op://Prod/Stripe2024/key",
        "TLS_SECRET=cluster1-tls, DB_PASSWORD_FILE=/run/keys/db2024 and MAX_TOKEN=20000000, SECRET_KEY=base64decode(x)",
        "JWT_PRIVATE_KEY=keys/RS256prod.pem, DB_SECRET=prod/rds/auth0db and K8S_SECRET=oauth2proxy",
        "ENCRYPTION_KEY: AES256GCM, from KMS. Hashing for PASSWORD: Argon2id",
        "cd build; PWD=/srv/app/build2 make",
        "cfg = load(); password=cfg.password; db_password=self._secrets; retries=3",
        "/account?reset_password=required, opt?pass=inline and /items?token=next_page_cursor_v2",
        "jdbc:postgresql://localhost/test?user=postgres&password=postgres or Password=postgres;Server=localhost",
    ],
)
def test_a_parameter_set_to_a_word_a_name_or_a_path_is_saved_wherever_the_facts_name_ends(scope, text):
    for length in range(0, 80, 3):
        facts.save(scope, OPTIONS, f"{'a' * length} {text}", "confirmed")

    assert len(observations(scope)) == 27


def test_no_argument_of_a_tool_gets_one_in_or_back_out(scope, serve):
    create(scope, "Alice")
    server = serve("--tools", "all")
    calls = [
        ("create_entities", {"entities": [entity(TOKEN)]}),
        ("create_entities", {"entities": [entity("Bob", kind=TOKEN)]}),
        ("create_entities", {"entities": [entity("Bob")], "reason": TOKEN}),
        ("create_entities", {"entities": [entity("Bob")], "scope": TOKEN}),
        ("create_entities", {"entities": TOKEN}),
        ("add_observations", {"observations": [{"entityName": TOKEN, "contents": ["x"]}]}),
        ("add_observations", {"observations": [{"entityName": "Alice", "contents": [TOKEN + " " * 70_000]}]}),
        ("create_relations", {"relations": [{"from": "Alice", "to": "Alice", "relationType": TOKEN}]}),
        ("save_memory", {"fact": "x", "source": TOKEN, "scope": "main", "tier": "confirmed"}),
    ]

    assert [tool for tool, arguments in calls if TOKEN[:20] in server.error(tool, **arguments)] == []
    assert TOKEN not in all_objects(scope.path)


def test_an_import_skips_and_reports_the_item(scope, tmp_path):
    (tmp_path / "m.jsonl").write_text(lines(entity("Alice", "Fine", TOKEN), entity(TOKEN)) + f'\n{{"fact": "{TOKEN}"}}')
    (tmp_path / "vault").mkdir()
    (tmp_path / "vault/Good.md").write_text("Fine")
    (tmp_path / "vault/Keys.md").write_text(TOKEN)
    run("import", "m.jsonl", "--strict", status=1)
    output = run("import", "m.jsonl").output + run("import", "vault").output

    assert (output.count("a GitHub token"), TOKEN[:20] in output) == (4, False)
    assert observations(scope) == {"Alice": ["Fine"], "Good": []}


def test_a_hand_edit_waits_until_a_person_switches_the_guard_off(scope):
    create(scope, "Alice")
    (scope.path / "Keys.md").write_text(f"## Relations\n- uses [[Alice|{TOKEN}]]\n")
    shown = run("status").stdout
    assert ("Keys.md is left alone" in shown, "GitHub token" in shown, TOKEN in shown) == (True, True, False)
    assert TOKEN not in all_objects(scope.path)

    run("config", "set", "secrets.guard", "off")
    observe(scope, "Alice", TOKEN)
    assert "Keys" in run("read").stdout

    run("config", "set", "secrets.guard", "on")
    assert "holds a GitHub token" in run("doctor", status=1).stdout
    rename_entity(scope, OPTIONS, "Alice", "Alicia")
    graph.delete_observations(scope, OPTIONS, [("Alicia", [TOKEN])])
    assert observations(scope)["Alicia"] == []


NAMES = """
PBKDF2WithHmacSHA256 ChaCha20Poly1305 XChaCha20Poly1305 A128CBC-HS256 secp256k1 X25519MLKEM768 Ed25519Key prime256v1
RSA4096OAEP aes256gcm96 SCRAM-SHA-256 sha512crypt bcrypt12rounds **Argon2id** RS256&ES256 Auth0ClientKey
Route53DnsKeyV2 MyS3BucketKeyV2 ProdDb2024Creds OAuth2ProxyCookie K8sS3Ec2Role ec2KeyPairUsEast1 oauth2proxy2024
k8s-s3-ec2-v2 i18nApiV2Key app-config-7h2k9m4t5b app-3f9a8b7c6d5e id_ed25519 id_rsa4096 AWS_S3_KEY2 v2_$SUFFIX app2-*
db2-creds#key 1Password 2FAcode keys/3f9a8b7c6d5e4f3a.pem ~/.ssh/ec2prod vault:kv/db2#key alias/s3prod2
arn:aws:kms:eu-west-1:9:key/9f8e7d6c5b4a svc2@corp process.env.S3KEY rds!db/prod2 projects/84/keys/k1/versions/3
15minutes 2048bits 2026-01-05T10 HMACSHA256v2 Argon2idV19M64
"""


@pytest.mark.parametrize("setting", ["DB_SECRET=", "ENCRYPTION_KEY: ", "--password="])
def test_a_setting_whose_value_is_a_name_or_a_path_passes(setting):
    assert [name for name in NAMES.split() if any(credentials.find(setting + name))] == []
