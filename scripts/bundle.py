"""Generate the files that admins paste into Open WebUI. With --check, fail if one is stale.

Each is the top-level definitions that its entry module reaches, copied into one flat file. The engine in the Action
loses its comments, docstrings, most annotations and its spare white space on the way, so that it passes a proxy's
limit of 1 MiB.
"""

import argparse
import ast
import io
import os
import re
import subprocess
import sys
import tokenize
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SOURCE = ROOT / "shared"
ENTRIES = {
    "filter_lessons.py": ("lessonbook.openwebui.functions.filter", "Filter"),
    "action_feedback.py": ("lessonbook.openwebui.functions.action", "Action"),
    "event_sync.py": ("lessonbook.openwebui.functions.event", "Event"),
}
# FastAPI reads the annotations of these modules' functions.
ROUTES = "lessonbook.openwebui.page."
# The files that keep their comments, for an admin to read before pasting.
READABLE = ("filter_lessons.py", "event_sync.py")
# What both the standard and the slim image of the host have.
HOST_LIBRARIES = {
    "chardet",
    "dateutil",
    "fastapi",
    "markdown_it",  # through typer and rich
    "numpy",
    "psycopg",
    "pydantic",
    "pydantic_core",
    "regex",
    "requests",
    "sqlalchemy",
    "starlette",
    "typer",
}
# In an asset: a comment of the page's script or styles that has its lines to itself, an empty line, or an indent.
ASSET_PADDING = re.compile(r"^ *(?://.*|/\*(?:(?!\*/)[\s\S])*\*/)?\n|^ +", re.MULTILINE)
DENSE_FORMAT = [
    "line-length=320",
    "format.indent-style='tab'",
    "format.quote-style='single'",
    "format.skip-magic-trailing-comma=true",
]
NO_REFORMATTING = "# The next line keeps Open WebUI's editor from reformatting it.\n# fmt: off"
# The host takes a file for the first of these that it defines, and rewrites these phrases wherever they stand.
HOST_CLASSES = {"Pipe", "Filter", "Action", "Event"}
HOST_REWRITES = [f"from {name}" for name in ("utils", "apps", "main", "config")]


class BundleError(Exception):
    pass


@dataclass
class Definition:
    names: list[str]
    uses: set[str]
    text: str


@dataclass
class Module:
    path: Path
    doc: str
    definitions: list[Definition] = field(default_factory=list)
    ours: dict[str, str] = field(default_factory=dict)  # imported name -> our module
    foreign: dict[str, str] = field(default_factory=dict)  # imported name -> import statement


def inlined_asset(node: ast.stmt) -> str | None:
    """`NAME = asset_text("folder", "file", ...)` with the text of those files in place of the call."""
    match node:
        case ast.Assign([ast.Name(name)], ast.Call(ast.Name("asset_text"), arguments)):
            folder, *names = map(ast.literal_eval, arguments)
            files = [SOURCE / "lessonbook" / folder / file_name for file_name in names]
            texts = {file.name: file.read_text(encoding="utf-8") for file in files}
            for file_name, text in texts.items():
                if '"""' in text or not text.endswith("\n"):
                    raise BundleError(f"{file_name} must end in a newline and hold no triple quotes.")
            joined = ASSET_PADDING.sub("", "\n".join(texts.values()))
            return f'{name} = r"""{joined}"""'
    return None


def read_module(name: str) -> Module:
    path = SOURCE / (name.replace(".", "/") + ".py")
    source = path.read_text(encoding="utf-8")
    tree, lines = ast.parse(source), source.split("\n")
    module = Module(path, ast.get_docstring(tree) or "")
    start = 0
    for node in tree.body:
        # From the end of the statement before, so that comments and decorators come along.
        text, start = "\n".join(lines[start : node.end_lineno]).strip("\n"), node.end_lineno or 0
        uses = {inner.id for inner in ast.walk(node) if isinstance(inner, ast.Name)}
        match node:
            case ast.Expr(ast.Constant(str())):
                pass
            case ast.ImportFrom(str(origin), aliases, 0) if origin.startswith("lessonbook"):
                if any(alias.asname for alias in aliases):
                    raise BundleError(f"{path}:{node.lineno}: do not rename what you import from our own modules.")
                module.ours |= {alias.name: origin for alias in aliases}
            case ast.ImportFrom(str(origin), aliases, 0):
                module.foreign |= {a.asname or a.name: f"from {origin} import {ast.unparse(a)}" for a in aliases}
            case ast.Import(aliases):
                module.foreign |= {a.asname or a.name.split(".")[0]: f"import {ast.unparse(a)}" for a in aliases}
            case ast.FunctionDef(defined) | ast.AsyncFunctionDef(defined) | ast.ClassDef(defined):
                module.definitions.append(Definition([defined], uses, text))
            case ast.Assign() | ast.AnnAssign():
                targets = node.targets if isinstance(node, ast.Assign) else [node.target]
                names = [inner.id for target in targets for inner in ast.walk(target) if isinstance(inner, ast.Name)]
                asset = inlined_asset(node)
                module.definitions.append(Definition(names, set() if asset else uses, asset or text))
            case _:
                raise BundleError(f"{path}:{node.lineno}: only imports, definitions and assignments can be bundled.")
    return module


def modules_in_order(name: str, found: dict[str, Module], chain: tuple[str, ...] = ()) -> dict[str, Module]:
    """Each module after those that it imports."""
    if name in chain:
        raise BundleError(f"Circular import: {' -> '.join((*chain, name))}")
    if name not in found:
        module = read_module(name)
        for origin in module.ours.values():
            modules_in_order(origin, found, (*chain, name))
        found[name] = module
    return found


def reached(modules: dict[str, Module], entry: str, root: str) -> dict[str, str]:
    """Every top-level name that `root` needs, with the module that defines it or the statement that imports it."""
    origins: dict[str, str] = {}
    waiting = [(entry, root)]
    while waiting:
        owner, name = waiting.pop()
        module = modules[owner]
        definitions = [definition for definition in module.definitions if name in definition.names]
        origin = owner if definitions else module.foreign.get(name)
        if name in module.ours:
            waiting.append((module.ours[name], name))
        elif origin and name not in origins:
            origins[name] = origin
            waiting += [(owner, used) for definition in definitions for used in sorted(definition.uses)]
        elif origin and origins[name] != origin:
            raise BundleError(f"Name collision: {name} is in both `{origins[name]}` and `{origin}`.")
    return origins


def without_notes(text: str) -> str:
    """The same code, less its comments and docstrings. Notes for the linter stay."""
    lines = text.split("\n")
    dropped: set[int] = set()
    for node in ast.walk(ast.parse(text)):
        if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            continue
        # Pydantic puts a model's docstring into the schema that a language model is sent. Any subclass may be a model.
        may_be_model = isinstance(node, ast.ClassDef) and node.bases
        if ast.get_docstring(node) and len(node.body) > 1 and not may_be_model:
            dropped.update(range(node.body[0].lineno, (node.body[0].end_lineno or 0) + 1))
    for token in tokenize.generate_tokens(io.StringIO(text).readline):
        if token.type == tokenize.COMMENT and "noqa" not in token.string:
            number, column = token.start
            lines[number - 1] = lines[number - 1][:column].rstrip()
            if not lines[number - 1]:
                dropped.add(number)
    return "\n".join(line for number, line in enumerate(lines, 1) if number not in dropped)


def without_annotations(text: str) -> str:
    """The same code, less the types of its functions. A decorator may read them, so a decorated one keeps its own."""
    source, starts = text.encode(), [0, *accumulate(len(line) + 1 for line in text.encode().split(b"\n"))]
    spans = []
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and not node.decorator_list:
            typed = [(one.annotation, b":") for one in ast.walk(node.args) if isinstance(one, ast.arg)]
            for annotation, mark in (*typed, (node.returns, b"->")):
                if annotation:
                    start = source.rindex(mark, 0, starts[annotation.lineno - 1] + annotation.col_offset)
                    spans.append((start, starts[(annotation.end_lineno or 0) - 1] + (annotation.end_col_offset or 0)))
    for start, end in sorted(spans, reverse=True):
        source = source[:start] + source[end:]
    return source.decode()


def without_spare_space(text: str) -> str:
    """The same tokens, with no space around operators, no empty lines, and an indent of one space."""
    starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
    pieces, end, after_operator, in_f_string = [], 0, False, 0
    for token in tokenize.generate_tokens(io.StringIO(text).readline):
        kind = tokenize.tok_name[token.type]
        if in_f_string and kind not in ("FSTRING_START", "FSTRING_END"):  # Python 3.12 splits those into tokens.
            continue
        if kind in ("INDENT", "DEDENT", "ENDMARKER"):
            continue
        # Python 3.12.1 miscounts the columns around a string of several lines, so other tokens are found by their text.
        start = starts[token.start[0] - 1] + token.start[1] if in_f_string else text.index(token.string, end)
        stop = start + len(token.string)
        gap, begins_line = text[end:start], text[end - 1 : end] == "\n"
        if not in_f_string:
            gap = gap.replace("\t", " ") if begins_line else "" if after_operator or kind == "OP" else gap
        if not (kind == "NL" and begins_line):
            pieces.append(gap + text[start:stop])
        in_f_string += (kind == "FSTRING_START") - (kind == "FSTRING_END")
        end, after_operator = stop, kind == "OP"
    return "".join(pieces)


def tidied(file_name: str, text: str) -> str:
    options = [] if file_name in READABLE else [f"--config={option}" for option in DENSE_FORMAT]
    for command in (["check", "--select", "I,F401", "--fix-only"], ["format", *options]):
        ruff = [sys.executable, "-m", "ruff", *command, "--quiet", "--stdin-filename", file_name, "-"]
        text = subprocess.run(ruff, input=text, capture_output=True, encoding="utf-8", check=True, cwd=ROOT).stdout
    if file_name in READABLE:
        return text
    if ast.dump(ast.parse(dense := without_spare_space(text))) != ast.dump(ast.parse(text)):
        raise BundleError(f"{file_name}: removing white space has changed the code.")
    return dense


def bundle(file_name: str) -> str:
    entry, root = ENTRIES[file_name]
    modules = modules_in_order(entry, {})
    origins = reached(modules, entry, root)
    imports = sorted({origin for origin in origins.values() if origin not in modules})
    for statement in imports:
        if statement.split()[1].split(".")[0] not in HOST_LIBRARIES | sys.stdlib_module_names:
            raise BundleError(f"{file_name}: the host may not have this: {statement}")
    if others := HOST_CLASSES & set(origins) - {root}:
        raise BundleError(f"{file_name}: the host would mistake {others.pop()} for the function.")
    version = read_module("lessonbook.version").definitions[0].text.split('"')[1]
    parts = [
        f'"""\n{modules[entry].doc}\nauthor: Lessonbook\nversion: {version}\n"""',
        "# Generated by scripts/bundle.py out of the modules named below. Edit those, not this file.\n"
        f"# To read it, start at `class {root}`, in the last section. The modules are in the repository's shared/.",
        "\n".join(imports),
    ]
    for name, module in modules.items():
        kept = [item.text for item in module.definitions if any(origins.get(own) == name for own in item.names)]
        if kept and file_name not in READABLE and name != entry:
            kept = list(map(without_notes, kept if name.startswith(ROUTES) else map(without_annotations, kept)))
        if kept:
            about = f"\n# {module.doc.splitlines()[0]}" if file_name in READABLE and name != entry else ""
            parts += [f"# ==== {module.path.relative_to(SOURCE).as_posix()} ===={about}", *kept]
    text = "\n\n".join(parts) + "\n"
    for phrase in HOST_REWRITES:
        if phrase in text:
            raise BundleError(f"{file_name}: the host would rewrite the words {phrase!r}.")
    return tidied(file_name, text).replace("\n# To read it", f"\n{NO_REFORMATTING}\n# To read it", 1)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing; fail if a file is stale")
    check, failed = parser.parse_args().check, False
    for file_name in ENTRIES:
        path = ROOT / file_name
        try:
            text = bundle(file_name)
            if not path.exists() or path.read_text(encoding="utf-8") != text:
                if check:
                    raise BundleError("It is stale. Run: python scripts/bundle.py")
                partial = path.with_suffix(f".{os.getpid()}.tmp")
                partial.write_text(text, encoding="utf-8", newline="\n")
                partial.replace(path)
            print(f"{file_name}: {len(text.encode()) / 1000:.0f} KB")
        except (BundleError, OSError) as error:
            print(f"{file_name}: {error}", file=sys.stderr)
            failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
