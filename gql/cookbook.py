"""The explorer's Cypher examples, from the manual. `python -m graphkb.gql.cookbook docs/cypher.md` prints them."""

import json
import re
import sys
from pathlib import Path
from typing import Any

_EXAMPLE = re.compile(r"\n\n((?:[^\n]+\n)+)\n```cypher\n(.*?)\n```", re.DOTALL)


def sections(manual: str) -> list[dict[str, Any]]:
    found = {}
    for section in manual.split("\n## ")[1:]:
        found[section.partition("\n")[0]] = [(_title(lead), query) for lead, query in _EXAMPLE.findall(section)]
    return [
        {"title": heading, "examples": [{"title": title, "query": query} for title, query in examples]}
        for heading, examples in found.items()
        if examples
    ]


def _title(lead: str) -> str:
    """The first sentence before a query that is not about the command's options."""
    sentences = " ".join(lead.split()).removesuffix(":").split(". ")
    return next(sentence for sentence in sentences if "`-p" not in sentence).replace("`", "")


if __name__ == "__main__":
    print(json.dumps(sections(Path(sys.argv[1]).read_text()), indent=2))
