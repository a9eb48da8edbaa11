"""The explorer's Cypher examples, from the manual. `python -m graphkb.gql.cookbook docs/cypher.md` prints them."""

import json
import re
import sys
from pathlib import Path
from typing import Any

from graphkb.procedures import default_procedure

_EXAMPLE = re.compile(r"\n\n((?:[^\n]+\n)+)\n```cypher\n(.*?)\n```", re.DOTALL)


def sections(manual: str) -> list[dict[str, Any]]:
    found = {}
    for section in manual.split("\n## ")[1:]:
        found[section.partition("\n")[0]] = [(_title(lead), query) for lead, query in _EXAMPLE.findall(section)]
    return [
        {"title": heading, "examples": [_example(*example) for example in examples]}
        for heading, examples in found.items()
        if examples
    ]


def _example(title: str, query: str) -> dict[str, Any]:
    """With the names of the default procedure that it needs, so that a store without them is not offered it."""
    usual = default_procedure()
    quoted = {name for text in re.findall(r"'([^']*)'", query) for name in text.split(",")}
    return {"title": title, "query": query, "names": sorted(quoted & {*usual.objects, *usual.verbs})}


def _title(lead: str) -> str:
    """The first sentence before a query that is not about the command's options."""
    sentences = " ".join(lead.split()).removesuffix(":").split(". ")
    return next(sentence for sentence in sentences if "`-p" not in sentence).replace("`", "")


if __name__ == "__main__":
    print(json.dumps(sections(Path(sys.argv[1]).read_text()), indent=2))
