import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from gql import Client, gql
from gql.transport.exceptions import TransportQueryError
from gql.transport.httpx import HTTPXTransport
from graphql import GraphQLEnumType, GraphQLInputObjectType, GraphQLObjectType, build_schema

from graphkb.gql.schema import schema

from support import AUTHORIZED, ROOT, app_client, empty, owner, store_cohort, store_run, write_video


@pytest.fixture(scope="module")
def kb(connected):
    store_cohort(empty(connected))
    script = {"hook dissect cystic_duct": [(2, 12)], "liver": [(0, 15)], "gallbladder": [(0, 15)]}
    store_run(connected, "A1", script, 15, "model", score=0.6)
    return connected


@pytest.fixture(scope="module")
def query(kb, url):
    with Client(
        transport=HTTPXTransport(f"{url}/graphql", headers=AUTHORIZED), fetch_schema_from_transport=True
    ) as session:

        def run(text, **variables):
            request = gql(text)
            request.variable_values = variables
            return next(iter(session.execute(request).values()))

        yield run


def values(nodes):
    return [tuple(node.values()) for node in nodes]


def test_the_committed_schema_is_current_and_described():
    sdl = (ROOT / "gql/schema.graphql").read_text()
    assert sdl.strip() == schema.as_str(), "run `make schema`"
    for name, kind in build_schema(sdl).type_map.items():
        if name[:2] != "__" and isinstance(kind, GraphQLObjectType | GraphQLInputObjectType | GraphQLEnumType):
            fields = list(getattr(kind, "fields", {}).items())
            arguments = [pair for _, field in fields for pair in getattr(field, "args", {}).items()]
            assert [part for part, item in [(name, kind), *fields, *arguments] if not item.description] == []


def test_the_documented_queries_run(query):
    blocks = (ROOT / "docs/graphql.md").read_text().split("```graphql\n")[1:]
    assert len(blocks) >= 5
    for block in blocks:
        assert query(
            block.partition("```")[0].replace("VID79", "A1").replace("1620", "3").replace("surgeon_level", "level")
        )


def test_a_frame(query):
    frame = query("""{ frame(video: "a1", time: 3.5) { source time picture
        objects(kind: INSTRUMENT) { id name box }
        relations(kind: ACTION) { subject { name } predicate object { name box } } } }""")
    assert (frame["source"], frame["time"], frame["picture"]) == ("labels", 3, None)
    assert values(frame["objects"]) == [(2, "grasper", [0.05, 0.1, 0.25, 0.3]), (3, "hook", [0.7, 0.4, 0.9, 0.6])]
    assert values(frame["relations"])[1] == ({"name": "hook"}, "dissect", {"name": "cystic_duct", "box": None})
    assert query('{ frame(video: "A1", time: 3, source: "model") { objects(minScore: 0.7) { name } } }') == {
        "objects": []
    }
    assert query('{ frame(video: "A1", time: 99) { time } }') is None


@pytest.mark.parametrize(
    ("opening", "field", "expected"),
    [
        ("{ videos(", "id", ["A1", "A2", "A10"]),
        ('{ videos(cohort: {metadata: [{field: "Age", atLeast: 45}]}', "id", ["A2", "A10"]),
        ('{ video(id: "A1") { frames(showing: ["Hook"], start: 3', "time", [3, 4, 6, 7, 8]),
        ('{ video(id: "A1") { events(actions: true, end: 14', "start", [1, 2, 6, 10]),
        ('{ search(pattern: [{subject: "hook"}]', "start", [2, 6, 0, 4]),
    ],
)
def test_pages(query, opening, field, expected):
    nested = opening.count("{ ") > 1
    text = (
        f"query($after: String) {opening} first: 2, after: $after) {{ nodes {{ {field} "
        f"}} pageInfo {{ hasNextPage endCursor }} }} }}"
    )
    found, info = [], {"hasNextPage": True, "endCursor": None}
    while info["hasNextPage"]:
        page = query(text + "}" * nested, after=info["endCursor"])
        page = next(iter(page.values())) if nested else page
        found, info = found + [node[field] for node in page["nodes"]], page["pageInfo"]
    assert found == expected


DUCT = '{subject: "hook", predicate: "dissect", object: "duct"}'


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (
            f'pattern: [{DUCT}, {{subject: "grasper", predicate: "left_of", object: "GB"}}]',
            [("A1", 2, 5), ("A1", 6, 9)],
        ),
        (f'pattern: [{DUCT}, {{subject: "grasper", predicate: "right_of", object: "GB"}}]', []),
        (f"pattern: [{DUCT}], gap: 1", [("A1", 2, 9)]),
        (f"pattern: [{DUCT}], minLength: 4", []),
        (f'pattern: [{DUCT}], cohort: {{source: "model"}}, minScore: 0.5', [("A1", 2, 12)]),
        (f'pattern: [{DUCT}], cohort: {{source: "model"}}, minScore: 0.7', []),
        ('pattern: [{subject: "hook", acting: true}]', [("A1", 2, 5), ("A1", 6, 9), ("A2", 0, 10)]),
        ('pattern: [{subject: "hook"}], phase: "ClippingCutting"', [("A10", 5, 6)]),
        (
            'pattern: [{subjectTag: "x", object: "gallbladder"}, {subjectTag: "x", '
            'predicate: "right of", object: "gallbladder"}]',
            [("A2", 0, 10)],
        ),
        ('pattern: [{subject: "hook", subjectTag: "x"}, {subject: "hook", subjectTag: "y"}]', []),
    ],
)
def test_search(query, arguments, expected):
    assert values(query(f"{{ search({arguments}) {{ nodes {{ video start end }} }} }}")["nodes"]) == expected


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ('first: {subject: "clipper"}, second: {verb: "cut"}', [True, False, False]),
        ('first: {subject: "clipper"}, second: {verb: "cut"}, seconds: 1', [False, False, False]),
        ('first: {subject: "clipper"}, second: {verb: "cut"}, seconds: 3', [True, False, False]),
        ('first: {subject: "clipper"}, second: {verb: "cut"}, order: WITHIN, seconds: 3', [True, True, False]),
    ],
)
def test_order(query, arguments, expected):
    result = query(f"{{ order({arguments}) {{ count denominator cases {{ holds }} }} }}")
    assert ([case["holds"] for case in result["cases"]], result["count"], result["denominator"]) == (
        expected,
        sum(expected),
        3,
    )


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ('activity: {subject: "hook"}', [(None, 3, 3, 6, 4)]),
        ('activity: {verb: "clip"}, measure: FIRST', [(None, 3, 2, 8, 2)]),
        (
            'activity: {subject: "scissors"}, groupBy: "level"',
            [("attending", 1, 0, 0, 0), ("resident", 2, 2, 1.5, 0.5)],
        ),
        (
            'activity: {subject: "hook"}, groupByPhase: true, measure: EPISODES',
            [("calot_triangle_dissection", 3, 3, 1, 0.5), ("clipping_cutting", 3, 1, 0, 0.5)],
        ),
        ('phase: "calot", cohort: {metadata: [{field: "level", equals: "RESIDENT"}]}', [(None, 2, 2, 12, 2)]),
    ],
)
def test_statistics(query, arguments, expected):
    result = query(f"{{ statistics({arguments}) {{ csv groups {{ key denominator count median iqr }} }} }}")
    assert values(result["groups"]) == expected
    assert len(result["csv"].splitlines()) == 1 + sum(group[1] for group in expected)


def test_cases_that_are_left_out_are_listed_and_those_kept_on_request_are_marked(kb, query):
    store_run(kb, "bare", {"hook": [(0, 1)]}, [0, 9])
    cohort = 'cohort: {metadata: [{field: "age", atLeast: "45"}]}'
    for field in (f"videos({cohort})", f'search(pattern: [{{subject: "hook"}}], {cohort})'):
        assert values(query(f"{{ {field} {{ excluded {{ video reason }} }} }}")["excluded"]) == [
            ("bare", "it has no age")
        ]
    order = "{ order(first: {}, second: {}, includePartial: true) { cases { partial } } }"
    assert query(order)["cases"][-1] == {"partial": "only 00:02 of its 00:10 is covered by labels"}
    kb.delete("bare")


def test_disagreements_stay_in_shared_time(query):
    found = query(
        '{ video(id: "A1") { disagreements { subject verb seconds '
        "modelOnly { start end } labelsOnly { start end } } } }"
    )
    by_fact = {(item["subject"], item["verb"]): item for item in found["disagreements"]}
    assert values(by_fact["hook", "dissect"]["modelOnly"]) == [(5, 6), (9, 12)]
    assert values(by_fact["grasper", None]["labelsOnly"]) == [(1, 15)]
    assert ("liver", None) not in by_fact


def test_questions(query):
    assert query(
        '{ ask(question: "what is the hook doing", video: "A1", time: 3, engine: TEMPLATE) { answer engine } }'
    ) == {"answer": "dissect", "engine": "template"}
    listed = {template["id"]: template for template in query("{ templates { id scope slots { name type required } } }")}
    assert values(listed["order"]["slots"]) == [("activity", "activity", True), ("other_activity", "activity", True)]
    assert query(
        '{ runTemplate(id: "first_appearance", slots: {activity: "clip applier"}, video: "A1") { answer } }'
    ) == {"answer": 10}
    suggested = query('{ suggestQuestions(video: "A1", time: 3, count: 12) }')
    assert len(suggested) == 12
    for question in suggested:
        assert query('query($q: String!) { ask(question: $q, video: "A1", time: 3) { status } }', q=question) == {
            "status": "ANSWERED"
        }
    assert query('{ cypher(query: "RETURN $n + 1 AS n", parameters: {n: 1}) { rows truncated } }') == {
        "rows": [{"n": 2}],
        "truncated": False,
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{ search(pattern: [{subject: "hok"}]) { sources } }', "Did you mean hook"),
        ('{ search(pattern: [{subject: "hook"}], minScore: 50) { sources } }', "between 0 and 1"),
        ('{ video(id: "A1") { events(minScore: 50) { nodes { start } } } }', "between 0 and 1"),
        ('{ frame(video: "A1", time: 3) { objects(minScore: 50) { id } } }', "between 0 and 1"),
        ('{ frame(video: "A1", time: 3) { relations(minScore: -1) { score } } }', "between 0 and 1"),
        ("{ videos(first: 1001) { nodes { id } } }", "from 1 to 1000"),
        ('{ videos(after: "nonsense") { nodes { id } } }', "not a cursor"),
        ('{ cypher(query: "CREATE ()") { rows } }', "read-only"),
        ('{ cypher(query: "RETURN 1", timeout: 999) { rows } }', "most allowed"),
        ("{ " + " ".join(f"a{i}: vocabulary {{ verbs }}" for i in range(31)) + " }", "aliases"),
    ],
    ids=range(10),
)
def test_refusals(query, text, message):
    with pytest.raises(TransportQueryError, match=message):
        query(text)


def test_oversized_requests(kb, url):
    def post(**options):
        return owner.post(f"{url}/graphql", headers={"Content-Type": "application/json"}, **options)

    assert post(content=b" " * (2**20 + 1)).status_code == 413
    assert post(content=b"[" * 100_000).status_code == 400
    assert "depth" in post(json={"query": "{ a " * 15 + "}" * 15}).text
    assert "nested too deeply" in post(json={"query": "{ a " * 600 + "}" * 600}).text
    assert "2000 tokens" in post(json={"query": "{" + " __typename" * 3000 + "}"}).text
    assert owner.get(f"{url}/graphql?query={{__typename}}").status_code == 400


def test_many_videos_cost_no_more_queries_than_one(kb, monkeypatch):
    statements, read = [], kb.store.connection.read
    monkeypatch.setattr(
        kb.store.connection, "read", lambda text, **values: statements.append(text) or read(text, **values)
    )
    client, counts = app_client(kb), []
    fields = (
        "frames { nodes { objects { name } } } events { nodes { start } } "
        "tracks { nodes { id } } frame(time: 1) { time } disagreements { seconds }"
    )
    for first in (1, 1, 3):
        statements.clear()
        assert (
            "errors"
            not in client.post(
                "/graphql", json={"query": f"{{ videos(first: {first}) {{ nodes {{ {fields} }} }} }}"}
            ).json()
        )
        counts.append(len(statements))
    assert counts[1] == counts[2]


def test_an_unexpected_error_tells_the_client_nothing(kb, monkeypatch):
    monkeypatch.setattr(kb, "cypher", lambda *_: open("/no/such/secret.mp4"))  # noqa: SIM115, PTH123
    reply = app_client(kb).post("/graphql", json={"query": '{ cypher(query: "x") { rows } }'})
    assert reply.json()["errors"][0]["message"] == "Something went wrong. The server's log has the details."


def test_pictures(kb, query, url, tmp_path):
    kb.import_files("media", write_video(tmp_path / "secret name.mp4", [i / 25 for i in range(100)]), "A2")
    frame = query('{ frame(video: "A2", time: 2) { plain: picture drawn: picture(overlay: true) } }')
    plain, drawn = (owner.get(url + path) for path in frame.values())
    assert plain.headers["content-type"] == drawn.headers["content-type"] == "image/jpeg"
    assert plain.content != drawn.content
    (tmp_path / "secret name.mp4").write_text("spoilt")
    gone = owner.get(url + frame["plain"])
    assert gone.status_code == 404 and "secret" not in gone.text


def test_a_wide_request_is_refused_and_no_reader_sees_part_of_a_run(kb, query, url):
    def write(seconds):
        store_run(kb, "busy", {name: [(0, 999)] for name in ("hook", "grasper", "liver")}, seconds)

    def read():
        text = '{ video(id: "busy") { run { frameCount frames(first: 1000) { nodes { objects { id } } } } } }'
        seen = set()
        while not done.is_set():
            run = owner.post(f"{url}/graphql", json={"query": text}, timeout=60).json()["data"]["video"]["run"]
            seen.add((run["frameCount"], sum(len(frame["objects"]) for frame in run["frames"]["nodes"])))
        return seen

    write(300)
    done = threading.Event()
    with ThreadPoolExecutor(2) as pool:
        readers = [pool.submit(read) for _ in range(2)]
        for seconds in (400, 300, 400, 900):
            write(seconds)
        done.set()
    assert all(reader.result() <= {(300, 900), (400, 1200), (900, 2700)} for reader in readers)
    wide = " ".join(f"a{i}: frames(first: 1000) {{ nodes {{ objects {{ id }} }} }}" for i in range(20))
    with pytest.raises(TransportQueryError, match="more than 30000 objects"):
        query(f'{{ video(id: "busy") {{ {wide} }} }}')
    kb.delete("busy")
