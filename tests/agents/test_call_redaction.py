"""Credentials in the forms that shell commands and tools' arguments give them."""

import pytest

from lessonbook import Settings
from lessonbook.records.privacy import redact


@pytest.mark.parametrize(
    "command",
    [
        "mysql -uroot -p§ shop",
        "mysqldump -u root \\\n  -p'§' shop",
        "curl -u ann:§ https://example.com",
        "curl -s --user 'ann:§' example.com",
        "curl -suann:§ example.com",
        "curl -b '§' example.com",
        "curl -H 'Authorization: token §' example.com",
        "curl -H 'Authorization: §' example.com",
        'curl -H "Cookie: §" example.com',
        "curl -H 'X-Auth-Key: §' example.com",
        "curl 'https://example.com/?key=§&sig=§&page=2'",
        "export STRIPE_KEY=§",
        'export DB_PASS="§"; make',
        "SECRET_KEY_BASE=§ rails s",
        "docker login -u ann -p § example.com",
        "sshpass -p § ssh -p 22 host",
        "redis-cli -h db -a § ping",
        "sqlcmd -U sa -P §",
        "deploy --token § --region eu",
        "deploy --api-key '§'",
        "keytool -storepass §",
        "psql postgresql://ann:§@db:5432/shop",
        "openssl rsa -passin pass:§",
        "echo § | docker login -u ann --password-stdin",
        "echo '§' | sudo -S ls",
        "aws configure set aws_secret_access_key §",
    ],
)
def test_a_command_loses_its_secret_and_nothing_else(command):
    assert redact(command.replace("§", "sesame"), Settings()) == command.replace("§", "[redacted]")


@pytest.mark.parametrize(
    "text",
    [
        "mkdir -p build && ssh -p 22 host",
        "docker run -u 1000:1000 -p 80:80 mysql",
        "docker run --name mysql -p 3306:3306 mysql",
        "mysql -u root -p shop",
        "git push -u origin main",
        "git clone ssh://git@example.com/acme/shop",
        "echo $TOKEN | docker login --password-stdin",
        "deploy --token $KEY --no-password --force",
        "error: --token is required",
        "curl http://localhost:4873/@acme/shop",
        "sorted(rows, key=len)",
        "NODE_ENV=test BYPASS=1 npm test",
        "Cookie: 200 g of flour and an egg",
        "Authorization: ask your manager first",
    ],
)
def test_what_only_looks_like_one_stays(text):
    assert redact(text, Settings()) == text


def test_a_token_goes_from_a_urls_login_and_after_an_escaped_line_break():
    for text in (
        "psql postgresql://ann:a/§@db/shop",
        "git clone https://§@example.com/acme/shop",
        r"400: {'content': 'a\nghp_§'}",
    ):
        assert "0123" not in redact(text.replace("§", "0123456789abcdef0123"), Settings())


def test_a_tools_arguments_are_redacted_by_name_and_still_give_a_draft(agent_in, home):
    agent, tool = agent_in(), "mcp__web__fetch"
    secrets = {"cookie": "sesame", "args": ["--password", "sesame"], "body": 'password = "open sesame"'}
    agent.fails({**secrets, "limit": 500}, "limit must be at most 100", tool)
    assert "of 100" in agent.says(f"Lesson: Give `{tool}` a limit of 100.")
    assert not any(b"sesame" in file.read_bytes() for file in (home / ".lessonbook").iterdir())
