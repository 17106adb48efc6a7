import pytest

from atlas.errors import InvalidInput
from search.filters import check_filters

METADATA = {
    "a": {
        "site": "north",
        "year": 2019,
        "tags": ["red", "blue"],
        "owner": {"name": "Ada"},
        "on": "2024-01-05",
    },
    "b": {"site": "south", "year": 2021, "tags": ["blue"], "owner.name": "Bo", "draft": True},
    "c": {"site": "it's 100% @home", "year": "2030", "tags": [], "draft": None, "on": "2024-11-01"},
    "d": {},
}
CASES = [
    ({"site": "south"}, "b"),
    ({"site": "it's 100% @home"}, "c"),
    ({"site": "south", "year": {"$gte": 2022}}, ""),
    ({"year": 2021.0}, "b"),
    ({"year": {"$gt": 2019}}, "b"),
    ({"year": {"$gte": 2019, "$lt": 2021}}, "a"),
    ({"year": {"$lte": 3000}}, "ab"),
    ({"on": {"$lt": "2024-06"}}, "a"),
    ({"site": {"$ne": "south"}}, "acd"),
    ({"site": {"$in": ["north", "south"]}}, "ab"),
    ({"site": {"$in": []}}, ""),
    ({"site": {"$nin": ["north"]}}, "bcd"),
    ({"tags": {"$in": ["red", "green"]}}, "a"),
    ({"tags": {"$nin": ["blue"]}}, "cd"),
    ({"tags": "blue"}, "ab"),
    ({"tags": ["blue"]}, "b"),
    ({"tags": {"$contains": "red"}}, "a"),
    ({"tags": {"$contains": ["red", "blue"]}}, "a"),
    ({"site": {"$contains": "0% @"}}, "c"),
    ({"draft": True}, "b"),
    ({"draft": None}, "c"),
    ({"draft": {"$exists": True}}, "bc"),
    ({"draft": {"$exists": False}}, "ad"),
    ({"owner.name": {"$in": ["Ada", "Bo"]}}, "ab"),
    ({"owner": {"$eq": {"name": "Ada"}}}, "a"),
    ({"$or": [{"site": "north"}, {"$and": [{"draft": True}, {"year": 2021}]}]}, "ab"),
    ({"$not": {"year": {"$gt": 2020}}}, "acd"),
    ({"year": {"$not": {"$gt": 2020}}}, "acd"),
    ({}, "abcd"),
]


@pytest.fixture(autouse=True)
def notes(make_collection):
    return make_collection(
        [{"id": name, "text": "Pump", "metadata": data} for name, data in METADATA.items()]
    )


@pytest.mark.parametrize("method", ["bm25_only", "dense_only"])
def test_each_operator_selects_the_right_documents(ask, method):
    for filters, expected in CASES:
        reply = ask("pump", filters=filters, search_method=method)
        assert "".join(hit["document_id"] for hit in reply["results"]) == expected, filters
        assert reply["warnings"] == []


@pytest.mark.parametrize(
    ("filters", "words"),
    [
        ([], "object"),
        ({"year": {"$gtt": 1}}, "Did you mean '$gt'"),
        ({"year": {"$gt": [1]}}, "a number"),
        ({"site": {"$in": "north"}}, "a list"),
        ({"site": {}}, "no condition"),
        ({"owner": {"name": "Ada"}}, "'a.b'"),
        ({"$or": []}, "one or more"),
        ({"$nor": [{}]}, "field name"),
        ({"$or": [{"n": number} for number in range(2000)]}, "$in"),
    ],
)
def test_a_malformed_filter_is_refused_with_its_cause(api, filters, words):
    response = api.post("collections/notes/search", {"query": "pump", "filters": filters})

    assert response.status_code == 400
    assert words in response.json()["error"]["fields"]["filters"][0]


def test_a_field_that_no_document_has_is_named(ask):
    [warning] = ask("pump", filters={"stie": "south"})["warnings"]

    assert warning["code"] == "unknown_filter_field"
    assert "'stie'" in warning["message"] and "'site'" in warning["message"]


def test_collapsing_keeps_the_best_hit_of_each_group(put, ask, found):
    put({"id": "a", "text": "# One\n\nPump\n\n# Two\n\nPump", "metadata": {"site": "south"}}, wait=True)

    assert sorted(found("pump")) == list("aabcd")
    assert sorted(found("pump", collapse_by="document")) == list("abcd")
    assert found("pump", collapse_by="site", search_method="bm25_only") == list("bcd")
    assert ask("pump", collapse_by="nothing")["warnings"][0]["code"] == "unknown_collapse_field"


def test_conditions_are_counted_at_any_depth():
    thousand = {"$or": [{"$not": {"a": {"$gt": number, "$lt": number + 2}}} for number in range(500)]}

    assert check_filters(thousand) == thousand
    with pytest.raises(InvalidInput, match="1,000 conditions"):
        check_filters({**thousand, "b": 1})


def test_the_widest_filter_works_under_a_key_with_many_conditions(ask, make_api):
    client = make_api(filters={"$or": [{"year": year} for year in range(1980, 2020)]})
    filters = {"$or": [{"site": "north"}, *({f"field{number}": 1} for number in range(999))]}

    assert [hit["document_id"] for hit in ask("pump", client=client, filters=filters)["results"]] == ["a"]
