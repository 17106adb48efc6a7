import pytest

from search.models import FileDocument
from tests.files.samples import pdf, text_at


@pytest.fixture
def upload(api, make_collection):
    """Send `(name, content)` files. The body is built here, since Django's client strips folders from names."""
    make_collection()

    def send(*files, client=api, **fields):
        parts = [(f'name="file"; filename="{name}"', content) for name, content in files]
        for name, values in fields.items():
            parts += [
                (f'name="{name}"', value) for value in (values if isinstance(values, list) else [values])
            ]
        body = b"".join(
            f"--edge\r\nContent-Disposition: form-data; {header}\r\n\r\n".encode()
            + (content.encode() if isinstance(content, str) else content)
            + b"\r\n"
            for header, content in parts
        )
        kind = "multipart/form-data; boundary=edge"
        return client.post("collections/notes/files", body + b"--edge--\r\n", content_type=kind)

    return send


def test_an_uploaded_pdf_is_cited_by_page_with_the_callers_labels(api, upload):
    manual = pdf(text_at(700, "Oil the bearings."), text_at(700, "Descale the kettle monthly."))
    labels = {"id": "manual", "title": "Manual", "url": "https://x.test/m", "metadata": '{"site": "south"}'}
    reply = upload(("m.pdf", manual), wait="true", **labels).json()
    assert (reply["created"], reply["ids"], reply["pending"]) == (1, ["manual"], 0)
    hit = api.post("collections/notes/search", {"query": "descale kettle"}).json()["results"][0]
    assert (hit["title"], hit["url"], hit["page"], hit["metadata"]) == (
        "Manual",
        labels["url"],
        2,
        {"site": "south"},
    )


@pytest.mark.parametrize(
    ("names", "fields", "ids"),
    [
        (["a/admin.txt", "b/admin.txt"], {}, ["a/admin.txt", "b/admin.txt"]),
        (["admin.txt", "admin.txt"], {}, ["admin.txt", "admin.txt (2)"]),
        (["admin.txt", "admin.txt"], {"id": ["one", "two"]}, ["one", "two"]),
    ],
)
def test_files_of_one_name_are_two_documents(upload, names, fields, ids):
    assert upload(*zip(names, ["first", "second"], strict=True), **fields).json()["ids"] == ids


def test_one_bad_file_does_not_stop_the_rest(upload):
    response = upload(("bad.pdf", "not a pdf"), ("good.txt", "text"))
    assert (response.status_code, response.json()["ids"]) == (207, ["good.txt"])
    assert [(one["name"], one["code"]) for one in response.json()["failed"]] == [
        ("bad.pdf", "unreadable_file")
    ]


@pytest.mark.parametrize(
    ("files", "fields", "status", "cause"),
    [
        ([("a.png", "x")], {}, 415, "a.png: The .png format"),
        ([("a.txt", "")], {}, 400, "a.txt: The file is empty"),
        ([], {"id": "x"}, 400, "file: This field is required"),
        ([], {"file": "a.txt"}, 400, "Expected a file"),
        ([("a.txt", "a")], {"metadata": "{"}, 400, "not valid JSON"),
        ([("a.txt", "a")], {"text_colums": "x"}, 400, "Did you mean 'text_columns'"),
        ([("a.txt", "a"), ("b.txt", "b")], {"id": "x"}, 400, "one for each"),
    ],
)
def test_a_request_that_stores_nothing_is_an_error_with_the_cause(upload, files, fields, status, cause):
    response = upload(*files, **fields)
    assert response.status_code == status
    assert cause in response.json()["error"]["message"]


def test_uploading_a_table_again_removes_its_deleted_rows(upload):
    upload(("faq.csv", "ref;fault\nA;dry\nB;wet\n"), id_column="ref", text_columns="fault")
    reply = upload(("faq.csv", "ref;fault\nA;dry\n"), id_column="ref", text_columns="fault").json()
    assert (reply["unchanged"], reply["deleted"], reply["files"][0]["columns"]["text"]) == (1, 1, ["fault"])


def test_replacing_another_files_rows_is_reported(upload):
    upload(("a.csv", "id,text\n1,old\n"))
    reply = upload(("b.csv", "id,text\n1,new\n"), ("c.csv", "id,text\n1,newer\n")).json()
    assert (reply["warnings"][0]["code"], reply["failed"][0]["code"]) == ("ids_replaced", "id_taken")


def test_uploads_obey_the_keys_scope_and_filters(api, upload, make_api):
    assert upload(("a.txt", "a"), client=make_api(["read"])).status_code == 403
    upload(("a.csv", "id,text,site\n1,cold,north\n"))
    south = make_api(filters={"site": "south"})
    assert upload(("a.csv", "id,text,site\n2,warm,south\n3,icy,north\n"), client=south).status_code == 403
    assert upload(("a.csv", "id,text,site\n2,warm,south\n"), client=south).json()["deleted"] == 0
    assert [one["id"] for one in api.get("collections/notes/documents").json()["results"]] == ["1", "2"]


@pytest.mark.parametrize(
    "posted",
    [
        {"format": "html", "text": "<nav>Home</nav><h1>Pump</h1><p>Oil it.</p>"},
        {"text": "<!DOCTYPE html><title>Pump</title><h1>Pump</h1><p>Oil it.</p>"},
        {"format": "markdown", "text": "# Pump\n\nOil it."},
    ],
)
def test_marked_up_text_can_be_posted_as_a_document(api, make_collection, posted):
    make_collection()
    api.post("collections/notes/documents", {"documents": [{"id": "a", **posted}]})
    stored = api.get("collections/notes/documents/a").json()
    assert (stored["title"], stored["text"], stored["format"]) == ("Pump", "# Pump\n\nOil it.", "markdown")


def test_a_collection_with_files_can_be_deleted(api, upload):
    upload(("a.csv", "text\none\ntwo\n"))
    assert api.delete("collections/notes").status_code == 204
    assert not FileDocument.objects.exists()


def test_a_numbered_name_never_takes_that_of_another_file(upload):
    reply = upload(("a", "one"), ("a", "two"), ("a (2)", "three")).json()
    assert (reply["ids"], reply["created"]) == (["a", "a (3)", "a (2)"], 3)


def test_a_table_whose_name_is_too_long_for_an_id_is_refused(upload):
    response = upload(("folder/" * 80 + "a.csv", "id,text\n1,one\n"))
    assert response.status_code == 400
    assert "longer than 512" in response.json()["error"]["message"]


def test_two_tenants_may_each_keep_a_table_of_one_name(api, upload, make_api):
    north, south = (make_api(filters={"site": site}) for site in ("north", "south"))
    upload(("a.csv", "id,text,site\n1,cold,north\n2,icy,north\n"), client=north)
    upload(("a.csv", "id,text,site\n3,warm,south\n"), client=south)
    assert upload(("a.csv", "id,text,site\n1,cold,north\n"), client=north).json()["deleted"] == 1
    assert [one["id"] for one in api.get("collections/notes/documents").json()["results"]] == ["1", "3"]
