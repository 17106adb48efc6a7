"""Builds small files of the binary formats."""

import io
import zipfile

import openpyxl


def text_at(y, text, size=11, x=72, font="Helvetica"):
    return f"BT /{font} {size} Tf {x} {y} Td ({text}) Tj ET\n"


PICTURE = "q 500 0 0 700 50 50 cm /Scan Do Q\n"


def pdf(*pages, bookmarks=(), locked=False):
    """Each page is its drawing commands. A bookmark is a title and a page's index."""
    fonts = " ".join(
        f"/{name} << /Type /Font /Subtype /Type1 /BaseFont /{name} >>" for name in ("Helvetica", "Courier")
    )
    first_mark = 5 + 2 * len(pages)
    kids = " ".join(f"{5 + 2 * number} 0 R" for number in range(len(pages)))
    objects = [
        "<< /Type /Catalog /Pages 2 0 R /Outlines 4 0 R >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>",
        "<< /Subtype /Image /Width 1 /Height 1 /ColorSpace /DeviceGray /BitsPerComponent 8 /Length 1 >>"
        "\nstream\nx\nendstream",
        f"<< /First {first_mark} 0 R >>" if bookmarks else "<< >>",
    ]
    for content in pages:
        objects += [
            f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Contents {len(objects) + 2} 0 R "
            f"/Resources << /Font << {fonts} >> /XObject << /Scan 3 0 R >> >> >>",
            f"<< /Length {len(content)} >>\nstream\n{content}\nendstream",
        ]
    for number, (title, page) in enumerate(bookmarks, start=1):
        following = f"/Next {first_mark + number} 0 R" if number < len(bookmarks) else ""
        objects.append(f"<< /Title ({title}) /Parent 4 0 R /Dest [{5 + 2 * page} 0 R /Fit] {following} >>")
    body, offsets = "%PDF-1.4\n", []
    for number, one in enumerate(objects, start=1):
        offsets.append(f"{len(body):010} 00000 n \n")
        body += f"{number} 0 obj\n{one}\nendobj\n"
    lock = (
        f"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <{'ab' * 32}> /U <{'cd' * 32}> >>"
        if locked
        else ""
    )
    return (
        f"{body}xref\n0 {len(objects) + 1}\n0000000000 65535 f \n{''.join(offsets)}"
        f"trailer\n<< /Size {len(objects) + 1} /Root 1 0 R /ID [<01> <01>] {lock} >>\nstartxref\n{len(body)}\n%%EOF"
    ).encode()


def saved(document):
    buffer = io.BytesIO()
    document.save(buffer)
    return buffer.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def with_member(archive, name, content):
    buffer = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(archive)) as old,
        zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as new,
    ):
        for member in set(old.namelist()) - {name}:
            new.writestr(member, old.read(member))
        new.writestr(name, content)
    return buffer.getvalue()
