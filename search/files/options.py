"""What a caller may say about how to read a file."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class ReadOptions:
    """An empty value means that it is told from the file."""

    format: str = ""
    encoding: str = ""
    delimiter: str = ""
    decimal: str = ""
    date_order: str = ""
    sheet: str = ""
    id_column: str = ""
    title_column: str = ""
    text_columns: tuple[str, ...] = ()
    url_column: str = ""
    qualify_ids: bool = False

    @property
    def named_columns(self) -> list[str]:
        return list(filter(None, (self.id_column, self.title_column, self.url_column, *self.text_columns)))
