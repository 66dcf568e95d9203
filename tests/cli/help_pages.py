"""Turns the program's --help-all into the manual's page of commands, and into the man page."""

import re
from dataclasses import dataclass

MAN_PAGE_END = """\
.SH ENVIRONMENT
.TP
.B GDR_DOCTOR_TOKEN
For fabric: a secret word that is the same on all hosts.
.TP
.B NO_COLOR
Turns colours off.
.SH FILES
.TP
.I /etc/gdr\\-doctor.conf
The site's policy.
.TP
.I /usr/share/gdr\\-doctor/
JSON schemas, and examples for Slurm, NHC, Kubernetes, Prometheus and Ansible.
.SH SEE ALSO
The manual, which starts at
.IR /usr/share/doc/gdr\\-doctor/README.md .
"""


@dataclass
class Command:
    name: str
    purpose: str
    usage: str
    options: list  # each is its spelling and its meaning
    policy: list  # likewise
    takes_whole_policy: bool


def options_in(text):
    entries = re.findall(r"^  (\S.*?)(?: {2,}|\n {3,})(\S.*)$", text, re.M)
    return [(spelling.replace(",-", ", -"), meaning) for spelling, meaning in entries]


def parse(help_text):
    """The help's opening, and its commands."""
    opening, *parts = re.split(r"^(.+)\nUsage: (gdr-doctor ([a-z]+).*)\n", help_text, flags=re.M)
    commands = []
    for start in range(0, len(parts), 4):
        purpose, usage, name, body = parts[start:][:4]
        own, _, policy = body.partition("Policy (")
        commands.append(Command(name, purpose, usage, options_in(own), options_in(policy), "--help-all" in body))
    return opening.strip(), commands


def sections(commands):
    """Each is a heading, a usage line, a sentence and options. What several commands share stands once."""
    default = commands[0]
    shared = [option for option in default.options if all(option in command.options for command in commands)]
    yield "Options of every command", "", "", shared
    for command in commands:
        sentences = f"{command.purpose}."
        if command is default or command.takes_whole_policy:
            sentences += " It takes all policy options."
        elif command.policy:
            names = ", ".join(spelling.split()[0] for spelling, _ in command.policy)
            sentences += f" Of the policy options, it takes {names}."
        yield command.name, command.usage, sentences, [option for option in command.options if option not in shared]
    yield "Policy options", "", "Each is also a key of the config file.", default.policy


def page_of_commands(help_text):
    def markdown(text):
        return re.sub(r"(?<![\w-])--[a-z][a-z-]+", r"`\g<0>`", text)

    blocks = ["# Commands", "This page is made from `gdr-doctor --help-all`. Without a command, `check` runs."]
    for heading, usage, sentences, options in sections(parse(help_text)[1]):
        items = "\n".join(f"- `{spelling}`: {markdown(meaning)}" for spelling, meaning in options)
        blocks += [f"## {heading}", usage and f"    {usage}", markdown(sentences), items]
    blocks.append("[Site policy](policy.md) says more about them. `gdr-doctor --version` prints the version.")
    return "\n\n".join(block for block in blocks if block) + "\n"


def man_page(help_text):
    def roff(text):
        return re.sub(r"^[.']", r"\\&\g<0>", text.replace("\\", "\\e").replace("-", "\\-"), flags=re.M)

    opening, commands = parse(help_text)
    lines = ['.TH GDR\\-DOCTOR 1 "" "gdr-doctor" "User Commands"', ".SH NAME"]
    lines += ["gdr\\-doctor \\- tell whether GPUDirect RDMA works and, if not, why"]
    lines += [".SH DESCRIPTION", ".nf", roff(opening), ".fi"]
    for heading, usage, sentences, options in sections(commands):
        lines += [f".SH {heading.upper()}", usage and f".B {roff(usage)}\n.PP", roff(sentences)]
        for spelling, meaning in options:
            lines += [".TP", f".B {roff(spelling)}", roff(meaning)]
    return "\n".join(line for line in lines if line) + "\n" + MAN_PAGE_END
