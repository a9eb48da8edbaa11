import numpy as np
import pytest

from graphkb.errors import InputError
from graphkb.models.checkpoint import RelationCard
from graphkb.models.evaluation.relations.evaluate_general import compare
from graphkb.models.relations.graphs import IGNORED, Graphs
from graphkb.models.relations.heads import similar_groups
from graphkb.models.relations.methods import CONTEXTS, Method, methods_named
from graphkb.models.relations.network import RelationModel
from graphkb.models.training.relations import general
from graphkb.models.training.relations.fitting import Schedule, Trainer
from graphkb.models.training.relations.resampling import BiLevel
from graphkb.scene import Relation, SceneGraph, SceneObject

torch = pytest.importorskip("torch")  # after graphkb.models, which sets up its environment
PAIRS = [(0, 1), (1, 0), (0, 2), (2, 3)]
GROUPS = [[1, 3], [2, 4, 5]]


def model(method, seed=0):
    torch.manual_seed(seed)
    card = RelationCard(method=method, classes=list("abcd"), predicates=list("vwxyz"), groups=GROUPS, width=16)
    network = RelationModel(card).eval().requires_grad_(False)
    for weights in [*network.head.parameters(), network.bias, network.means]:
        weights.normal_(std=0.3)
    return network


def graphs(pairs=PAIRS, labels=(0, 1, 2, 3), padding=0):
    corners = torch.rand(1, 4, 2, generator=torch.Generator().manual_seed(1)) / 2
    boxes = torch.nn.functional.pad(torch.cat([corners, corners + 0.3], -1), (0, 0, 0, padding))
    ends, nodes = torch.tensor([*pairs, *[(0, 0)] * padding])[None, :, None], torch.arange(4 + padding)[None]
    blank = torch.zeros(1, ends.shape[1], 1)
    asked = ends[:, :, 0, 0] != ends[:, :, 0, 1]
    return Graphs(
        torch.tensor([[*labels, *[0] * padding]]), boxes, nodes < 4, nodes[..., None] * 0.0, ends, asked, blank, blank
    )


def scores(network, given, effect=None):
    return network.scores(network.read(given), effect)[0]


def test_a_method_is_its_parts_in_any_order_and_case():
    assert str(Method.parse("TDE + bilevel,BGNN+flat")) == "bgnn+bilevel+tde"
    assert {method.context for method in methods_named(["all"])} == set(CONTEXTS)
    for text, message in [
        ("bgn", "Did you mean bgnn"),
        ("bgnn+transformer", "only one of"),
        ("no-transfer", "branched"),
    ]:
        with pytest.raises(InputError, match=message):
            Method.parse(text)


@pytest.mark.parametrize("effect", [None, "tde", "soft-tde"])
@pytest.mark.parametrize("head", ["flat", "branched", "branched+no-transfer+no-bias"])
@pytest.mark.parametrize("context", CONTEXTS)
def test_every_combination_gives_probabilities_that_padding_does_not_change(context, head, effect):
    network = model(f"{context}+{head}")
    alone = network(graphs(), effect)
    assert alone.sum(-1).numpy() == pytest.approx(1, abs=1e-5)
    padded = graphs(padding=2)
    together = network(
        Graphs(*map(torch.cat, zip(graphs(labels=(3, 3, 1, 0), padding=2), padded, strict=True))), effect
    )
    assert torch.allclose(together[1, :4], alone[0], atol=1e-5)


def test_the_branched_heads_probabilities_sum_to_one_unaided():
    assert scores(model("branched"), graphs()).exp().sum(-1).numpy() == pytest.approx(1, abs=1e-5)


def test_predicates_with_the_same_confusions_share_a_group():
    profiles = np.random.default_rng(0).dirichlet(np.ones(8), 8)
    profiles[6] = profiles[1]
    groups = similar_groups(profiles)
    assert len(groups) == 3 and sorted(p for group in groups for p in group) == list(range(1, 9))
    assert any({2, 7} <= set(group) for group in groups)


def test_knowledge_transfer_stays_inside_its_group():
    network = model("branched")
    before = scores(network, graphs())
    network.head.transfer[0].prototypes.add_(1)
    after = scores(network, graphs())
    changed, kept = ((before[:, group].softmax(-1), after[:, group].softmax(-1)) for group in GROUPS)
    assert torch.allclose(*kept) and not torch.allclose(*changed, atol=1e-3)


def test_the_transformers_edges_see_all_nodes_and_no_other_edge():
    network = model("transformer")
    every = scores(network, graphs())
    assert torch.allclose(scores(network, graphs(PAIRS[:3])), every[:3], atol=1e-5)
    assert not torch.allclose(every[0], every[1], atol=1e-3)
    edges, other = (
        network.context.attend(state.inputs, state.graphs)[1][0]
        for state in map(network.read, (graphs(), graphs(labels=(0, 1, 2, 0))))
    )
    assert torch.allclose(edges[0], edges[1], atol=1e-6)
    assert not torch.allclose(edges[0], other[0], atol=1e-4)


@pytest.mark.parametrize("context", CONTEXTS)
def test_tde_is_the_context_branchs_difference_whatever_the_bias(context):
    network = model(context)
    state = network.read(graphs())
    blank = state.inputs._replace(
        **{name: network.means[i].expand_as(state.inputs[i]) for i, name in enumerate(state.inputs._fields[:3])}
    )
    blind = network.context(blank, state.graphs)
    tde, nie, te = (network.scores(state, effect) for effect in ("tde", "nie", "te"))
    assert torch.allclose(tde, (state.context.pairs - blind.pairs) @ network.head.context.weight.T, atol=1e-5)
    assert torch.allclose(network.scores(state._replace(bias=state.bias * 3), "tde"), tde, atol=1e-5)
    assert torch.allclose(te, tde + nie, atol=1e-5) and nie.abs().max() > 0.01
    assert network.scores(state._replace(context=blind), "tde").abs().max() < 1e-6


def test_soft_tde_keeps_the_chance_of_no_relation():
    plain, soft = (model("pairwise")(graphs(), effect) for effect in (None, "soft-tde"))
    assert torch.allclose(plain[..., 0], soft[..., 0], atol=1e-6) and not torch.allclose(plain, soft, atol=1e-3)


def test_a_pair_with_a_closed_gate_sends_nothing_to_entities():
    bgnn, entities, pairs = model("bgnn").context, torch.randn(1, 4, 16), torch.randn(1, 4, 16)
    other = pairs.clone()
    other[0, 2] = torch.randn(16)
    for gate, same in ((0.0, True), (0.5, False)):
        gates = torch.tensor([1, 0.7, gate, 1]).view(1, 4, 1)
        first, second = (bgnn.exchange(entities, given, gates, graphs())[0] for given in (pairs, other))
        assert torch.allclose(first, second, atol=1e-6) == same


def test_bilevel_repeats_rare_pictures_and_never_drops_their_rarest_predicate():
    pictures = [np.array([1, 2]), *[np.array([1])] * 38]  # predicate 2 is a fortieth: a quarter of the threshold
    resampler, random = BiLevel(pictures, 2), np.random.default_rng(0)
    assert resampler.wanted[1:].tolist() == pytest.approx([1, 2])
    assert np.bincount(resampler.epoch(random)).tolist() == [2] + [1] * 38
    dropped = resampler.dropped(random, np.zeros(4000, int), np.tile([0, 1, 2], (4000, 1))).mean(0)
    assert dropped.tolist() == [0, pytest.approx(0.45, abs=0.03), 0]


def stacks(count, seed):
    """Cups are on or under tables, as only their boxes show. A lamp has no relation."""
    random = np.random.default_rng(seed)
    for time in range(count):
        top = random.choice([0.1, 0.7], p=[0.8, 0.2])
        boxes = {"cup": (0.4, top, 0.6, top + 0.2), "table": (0.2, 0.3, 0.8, 0.7), "lamp": (0, 0, 0.1, 0.1)}
        things = [SceneObject(name, "thing", box) for name, box in boxes.items()]
        yield SceneGraph(time, 1, things, [Relation(0, "on" if top < 0.5 else "under", 1)])


def test_each_part_learns_what_frequency_cannot():
    methods = methods_named(["branched+bilevel", "transformer", "bgnn+soft-tde"])
    rows = {row["method"]: row for row in compare(list(stacks(40, 0)), list(stacks(30, 1)), methods)}
    assert rows["frequency"]["predicates"] == {"on": 1, "under": 0}
    assert [rows[str(method)]["mR@50"] for method in methods] == [1, 1, 1]


def test_training_pairs_hide_their_own_label_from_the_bias_and_drops_are_not_background(monkeypatch):
    lessons = general.GeneralLessons([*stacks(40, 0)])
    batch = lessons.batch(np.array([0]), np.random.default_rng(0))
    counts = lessons.counts[0, 1].clone()
    counts[batch.outcomes[0, 0]] -= 1
    assert torch.allclose(batch.bias[0, 0], general.frequency_bias(counts))

    made, make = [], lessons.batch
    monkeypatch.setattr(lessons, "batch", lambda *arguments: made.append(make(*arguments)) or made[-1])
    monkeypatch.setattr(BiLevel, "dropped", lambda self, random, pictures, predicates: predicates == 1)
    lessons.schedule = Schedule(1, 40, 1e-3, 0.1)
    Trainer(lessons).model(Method.parse("bilevel"))
    assert set(made[0].outcomes[:, 0].tolist()) == {IGNORED, 2}
