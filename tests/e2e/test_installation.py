"""What is installed beside the program, and the commands that the README shows."""

import json
import re
import subprocess

import jsonschema
import pytest
import yaml
from conftest import SOURCE


@pytest.fixture
def schema(prefix):
    return jsonschema.Draft7Validator(json.loads((prefix / "share/weft/lab.schema.json").read_text()))


def test_the_schema_takes_every_example_and_a_resolved_lab(weft, schema):
    weft("run", weft.example("incast.yaml"), "--out", "out")
    labs = [path.read_text() for path in [*SOURCE.glob("topologies/**/*.yaml"), weft.folder / "out/lab.yaml"]]
    labs.append(re.search(r"```yaml\n(.*?)```", (SOURCE / "docs/lab-file.md").read_text(), re.S)[1])
    for text in labs:
        schema.validate(yaml.safe_load(text))


@pytest.mark.parametrize("mistake", ["swich: {}", "switch: {pfc: {xof: 1}}", "traffic: [{form: h1}]",
                                     "nodes: {h1: {mut: 1}}", "fabric: token-ring"])
def test_the_schema_and_the_loader_refuse_the_same_mistakes(weft, schema, mistake):
    lab = {"topology": {"star": {"hosts": 2}}, **yaml.safe_load(mistake)}
    assert not schema.is_valid(lab)
    weft("check", weft.write(**lab), code=2)


def test_the_manual_page_has_every_command(weft, prefix):
    shown = subprocess.run(["man", "--warnings", "-l", prefix / "share/man/man1/weft.1"],
                           capture_output=True, text=True)
    commands = re.findall(r"^  (\w+) ", weft("--help").out.split("Subcommands:")[1], re.M)
    assert shown.stderr == "" and "--threads" in shown.stdout and len(commands) > 15
    assert [name for name in commands if f"weft {name}" not in shown.stdout] == []


@pytest.mark.parametrize("typed, offered", [("weft sw", "sweep switch"), ("weft run --th", "--threads"),
                                            ("weft show pf", "pfc")])
def test_bash_completes(weft, prefix, typed, offered):
    assert weft.shell(f"source {prefix}/share/bash-completion/completions/weft; COMP_WORDS=({typed}); "
                      "COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _weft; echo ${COMPREPLY[@]}").stdout == offered + "\n"


def without_figures(text):
    """Programs' own timing moves the last digits."""
    return re.sub(r"\s+", " ", re.sub(r"\b\d[\d.]*\b", "N", text)).strip()


@pytest.mark.parametrize("page", ["README.md", "docs/getting-started.md"])
def test_a_pages_commands_print_what_it_shows(weft, prefix, page):
    weft.shell(f"mkdir build; ln -s {prefix}/bin build/bin; cp -r {prefix}/share/weft/topologies .")
    text = (SOURCE / page).read_text()
    for name, content in re.findall(r"```yaml\n# (\S+\.yaml)\n(.*?)```", text, re.S):
        (weft.folder / name).write_text(content)
    steps = re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", "".join(re.findall(r"```console\n(.*?)```", text, re.S)), re.M)
    assert steps
    for command, shown in steps:
        printed = without_figures(weft.shell(f"exec 2>&1; {command}").stdout)
        assert [line for line in shown.splitlines() if without_figures(line) not in printed] == [], printed
