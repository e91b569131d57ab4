"""How to launch each peer against the mock. `files` are written under a throwaway HOME."""

import json
import os
import sys
from pathlib import Path

ROOT = Path(os.environ.get("PEERS_ROOT", Path.home() / ".cache/toolchat-peers"))
TOOLCHAT = os.environ.get("TOOLCHAT", Path.cwd() / ".venv/bin/toolchat")
P, PORT = ROOT / "peers", 8099
URL = f"http://127.0.0.1:{PORT}/v1"


def tools(write, path_key, shell, cmd_key="command", **shell_extra):
    return {
        "write": {"name": write, "args": {path_key: "{path}", "content": "{content}"}},
        "shell": {"name": shell, "args": {cmd_key: "{cmd}", **shell_extra}},
    }


PY_TOOLS = """import subprocess
def write_file(path: str, content: str) -> str:
    "Write a file."
    return str(open(path, "w").write(content))
def shell(command: str) -> str:
    "Run a command."
    return subprocess.getoutput(command)
"""
LLM_MODELS = f"""- model_id: mock
  model_name: mock
  api_base: {URL}
  supports_tools: true
"""
OURS = {
    "env": {"PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring"},
    "tools": tools("fs__write", "path", "shell__run"),
    "ready": "mock",
    "approval": r"Approve \S+\?",
}
TOOLCHAT_CONFIG = f"""profile = "bench"
deny = ["shell.run(git push*)"]
[profiles.bench]
base_url = "{URL}"
model = "mock"
"""
GPTME = {
    "env": {
        "OPENAI_BASE_URL": URL,
        "OPENAI_API_KEY": "mock",
        "GPTME_TIKTOKEN_TIMEOUT": "0",
        "GPTME_TELEMETRY_ENABLED": "false",
    },
    "files": {".config/gptme/config.toml": "[env]\n"},
    "tools": tools("save", "path", "shell"),
}

# ready: regex for the drawn input prompt; approval: regex for the approval prompt (absent: the
# peer has none); settle: seconds to wait after the prompt appears; setup: shell command run before
# each start.
PEERS = {
    "toolchat": {**OURS, "cmd": f"{TOOLCHAT} --base-url {URL} --model mock"},
    "toolchat-config": {
        **OURS,
        "cmd": str(TOOLCHAT),
        "files": {".config/toolchat/config.toml": TOOLCHAT_CONFIG},
    },
    "bare-textual": {
        "cmd": f"{sys.executable} -P {Path(__file__).with_name('bare_textual.py')}",
        "ready": "mock",
    },
    "gptme-tui": {
        **GPTME,
        "cmd": f"{P}/gptme/bin/gptme-tui -m local/mock --tool-format tool "
        "-t save,shell,read,patch -n bench",
        "setup": "rm -rf ~/.local/share/gptme/logs",
        "ready": "(?i)message|prompt|enter",
        "approval": r"Execute \w+\?",
    },
    "llm": {
        "cmd": f"{P}/llm/bin/llm chat -m mock --functions ~/tools.py --ta",
        "files": {
            "tools.py": PY_TOOLS,
            ".config/io.datasette.llm/extra-openai-models.yaml": LLM_MODELS,
        },
        "tools": tools("write_file", "path", "shell"),
        "ready": r"(?m)^>",
        "approval": r"Approve tool call",
    },
    "opencode": {
        "cmd": f"{P}/opencode/node_modules/opencode-linux-x64/bin/opencode",
        "env": {
            **{
                f"OPENCODE_DISABLE_{k}": "1"
                for k in (
                    "AUTOUPDATE",
                    "MODELS_FETCH",
                    "LSP_DOWNLOAD",
                    "DEFAULT_PLUGINS",
                    "CLAUDE_CODE",
                )
            },
            "npm_config_offline": "true",
            "npm_config_registry": f"http://127.0.0.1:{PORT}/",
        },
        "files": {
            ".config/opencode/opencode.json": json.dumps(
                {
                    "model": "mock/mock",
                    "autoupdate": False,
                    "share": "disabled",
                    "enabled_providers": ["mock"],
                    "permission": {"edit": "ask", "bash": "ask"},
                    "provider": {
                        "mock": {
                            "npm": "@ai-sdk/openai-compatible",
                            "options": {"baseURL": URL, "apiKey": "mock"},
                            "models": {"mock": {"name": "mock"}},
                        }
                    },
                }
            )
        },
        "tools": tools("write", "filePath", "bash", description="sleep"),
        "ready": "Ask anything|ctrl\\+p",
        "approval": "Permission required",
    },
    "codex": {
        "cmd": f"{P}/codex/node_modules/.bin/codex --no-daemon",
        "files": {
            ".codex/config.toml": f'''model = "gpt-5.5"
model_provider = "mock"
approval_policy = "on-request"
sandbox_mode = "read-only"
check_for_update_on_startup = false
web_search = "disabled"
[tui]
show_tooltips = false
[notice.model_migrations]
"gpt-5.5" = "gpt-6-sol"
[analytics]
enabled = false
[feedback]
enabled = false
[features]
apps = false
plugins = false
remote_plugin = false
daemon_auto_start = false
daemon_updates = false
in_app_updates = false
[model_providers.mock]
name = "mock"
base_url = "{URL}"
wire_api = "responses"
[projects."@WORK@"]
trust_level = "trusted"
'''
        },
        "tools": {
            "write": {
                "name": "apply_patch",
                "args": "*** Begin Patch\n*** Add File: {rel}\n{plus}*** End Patch\n",
            },
            "shell": {
                "name": "exec_command",
                "args": {
                    "cmd": "{cmd}",
                    "sandbox_permissions": "require_escalated",
                    "justification": "test",
                },
            },
        },
        "ready": r"(?im)^\s*gpt-5.5 |· gpt-5.5",
        "settle": 5,
        "approval": "Would you like to",
    },
    "pi": {
        "cmd": f"{P}/pi/node_modules/.bin/pi --provider mock --model mock",
        "env": {"PI_OFFLINE": "1", "PI_TELEMETRY": "0", "PI_SKIP_VERSION_CHECK": "1"},
        "files": {
            ".pi/agent/models.json": json.dumps(
                {
                    "providers": {
                        "mock": {
                            "baseUrl": URL,
                            "api": "openai-completions",
                            "apiKey": "mock",
                            "models": [{"id": "mock"}],
                        }
                    }
                }
            )
        },
        "tools": tools("write", "path", "bash"),
        "ready": r"\(auto\).*mock",
    },
    "vibe": {
        "cmd": f"{P}/mistral-vibe/bin/vibe --trust --agent ask",
        "env": {"MOCK_KEY": "mock"},
        "files": {
            ".vibe/config.toml": f'''active_model = "mock"
enable_telemetry = false
enable_update_checks = false
enable_auto_update = false
enable_connectors = false
[experiments]
enable = false
[[providers]]
name = "mock"
api_base = "{URL}"
api_key_env_var = "MOCK_KEY"
api_style = "openai"
backend = "generic"
[[models]]
name = "mock"
provider = "mock"
alias = "mock"
'''
        },
        "tools": tools("write_file", "path", "bash"),
        "ready": r"mock\[off\]",
        "approval": "Allow once",
    },
}
