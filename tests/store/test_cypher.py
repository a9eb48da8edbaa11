import json
import re
import socket

import pytest

from graphkb.errors import InputError
from graphkb.store.cypher.readonly import check_functions

from support import ROOT, cli, count, empty, store_cohort, store_run


@pytest.fixture(scope="module")
def kb(connected):
    store_cohort(empty(connected))
    store_run(connected, "A1", {"hook": [(0, 9)], "grasper": [(0, 20)]}, source="model", score=0.4)
    return connected


@pytest.mark.parametrize(
    "query",
    [
        "CREATE (:Video {id: 'x'})",
        "MATCH (v:Video) DETACH DELETE v",
        "MATCH (v:Video) CALL (v) { SET v.id = v.id + 'x' } RETURN 1",
        "MATCH (v:Video) FOREACH (x IN [1] | REMOVE v.id)",
        "MATCH (v:Video) CALL (v) { DETACH DELETE v } IN TRANSACTIONS",
        "RETURN 1; MATCH (v:Video) DETACH DELETE v",
        "CREATE INDEX FOR (v:Video) ON (v.x)",
        "DROP CONSTRAINT video_id",
        "CREATE USER someone SET PASSWORD 'long enough'",
        "USE system SHOW USERS",
        "SHOW DATABASES",
        "SHOW SETTINGS",
        "SHOW TRANSACTIONS",
        "TERMINATE TRANSACTIONS 'neo4j-transaction-0'",
        "CALL dbms.listConfig()",
        "CALL db.clearQueryCaches()",
        "CALL db.stats.collect('QUERIES')",
        "RETURN COUNT { CALL db.info() YIELD id RETURN id }",
        "CALL db.createLabel('X')",
        "PROFILE MATCH (v:Video) DETACH DELETE v",
    ],
)
def test_nothing_but_reading_gets_through(kb, query):
    with pytest.raises(InputError):
        kb.cypher(query)
    assert [video.id for video in kb.videos()] == ["A1", "A2", "A10"]
    assert count(kb, "Video") == 3


def test_files_and_urls_are_refused_before_they_are_opened(kb, tmp_path):
    (tmp_path / "own.csv").write_text("a\n")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        for place in ((tmp_path / "own.csv").as_uri(), f"http://127.0.0.1:{listener.getsockname()[1]}/own.csv"):
            for query in ("LOAD CSV FROM $at AS r RETURN r", "RETURN COLLECT { LOAD CSV FROM $at AS r RETURN r }"):
                with pytest.raises(InputError, match="LoadCSV is refused"):
                    kb.cypher(query, {"at": place})
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


@pytest.mark.parametrize("call", ["plug.in.run", "`plug`.`in` . /* */ RUN", "`plug.in.run`", r"\u0070lug.in.run"])
def test_added_functions_are_refused_however_they_are_spelt(call):
    with pytest.raises(InputError, match="Only built-in"):
        check_functions(f"RETURN {call}(1)", ["plug.in.run"])
    check_functions("RETURN date.truncate('day', date())", ["plug.in.run"])


def test_values_and_keywords_in_text(kb):
    query = (
        "MATCH p = (v:Video {id: $id})-[r:CURRENT]->() RETURN v, r, p, "
        "'CREATE' AS word, 0.0 / 0 AS nan, date('2020-01-02') AS d"
    )
    (row,) = kb.cypher(query, {"id": "A2"}).rows
    assert (row["v"]["labels"], row["r"]["type"], len(row["p"]["nodes"])) == (["Video"], "CURRENT", 2)
    assert (row["word"], row["nan"], row["d"]) == ("CREATE", "nan", "2020-01-02")


@pytest.mark.parametrize(
    ("query", "position"),
    [
        ("MATCH (v) RETRUN v", "line 1, column 11"),
        ("\n  MATCH (v)\nRETURN w", "line 3, column 8"),
        ("  RETURN w", "line 1, column 10"),
        ("explain RETURN w", "line 1, column 16"),
        ("// why\r\nRETURN 'é', w", "line 2, column 13"),
    ],
)
def test_an_error_gives_its_place_in_the_text(kb, query, position):
    with pytest.raises(InputError, match=rf"\({position}\)$"):
        kb.cypher(query)


def test_explain_gives_the_plan_as_rows(kb):
    plan = kb.cypher("// why\nexplain MATCH (v:Video {id: 'A1'}) RETURN v")
    assert plan.columns == ["step", "feeds", "operator", "details", "estimated_rows"]
    assert [(row["feeds"], row["operator"]) for row in plan.rows] == [
        (None, "ProduceResults"),
        (0, "NodeUniqueIndexSeek"),
    ]
    assert kb.cypher("MATCH (v:Video {id: 'EXPLAIN'}) RETURN v").columns == ["v"]


def test_limits(kb):
    assert kb.cypher("UNWIND range(1, 3) AS n RETURN n", limit=3).truncated is False
    cut = kb.cypher("UNWIND range(1, 1000000000) AS n RETURN n", limit=3)
    assert (cut.rows, cut.truncated) == ([{"n": 1}, {"n": 2}, {"n": 3}], True)
    wide = kb.cypher("WITH reduce(s = 'x', n IN range(1, 20) | s + s) AS s UNWIND range(1, 60) AS n RETURN s")
    assert wide.truncated and len(wide.rows) == 31
    with pytest.raises(InputError, match=r"time limit of 0\.3 s"):
        kb.cypher("UNWIND range(1, 100000) AS a UNWIND range(1, 100000) AS b RETURN sum(a % b)", timeout=0.3)
    with pytest.raises(InputError, match="memory limit"):
        kb.cypher("RETURN range(1, 20000000) AS one_huge_row")
    with pytest.raises(InputError, match="timeout"):
        kb.cypher("RETURN 1", timeout=0)
    assert kb.cypher("RETURN 1 AS n").rows == [{"n": 1}]


def test_the_command_and_its_prompt(kb):
    result = cli("cypher", "UNWIND range(1, $n) AS n RETURN n", "-p", "n=5", "--limit", "2", "--json")
    assert json.loads(result.stdout) == {"rows": [{"n": 1}, {"n": 2}], "truncated": True}
    result = cli("cypher", "--csv", input="RETURN 1\n AS a;\nCREATE ();\nRETURN '=2' AS b")
    assert (result.stdout.split(), result.returncode) == (["a", "1", "b", "'=2"], 1)
    assert "read-only" in result.stderr


def test_every_cookbook_query_finds_something(kb):
    queries = re.findall(r"```cypher\n(.*?)```", (ROOT / "docs/cypher.md").read_text(), re.DOTALL)
    assert len(queries) >= 15
    for query in queries:
        assert kb.cypher(query, {"video": "A1", "time": 3}).rows, query
