"""Tells whether a database still holds the rows that it held, without a second copy of them."""

from psycopg import sql


def digest_rows(connection, table, columns):
    """One short digest for each row, over these columns."""
    statement = sql.SQL("SELECT left(md5(ROW({})::text), 10) FROM {} ORDER BY 1").format(
        sql.SQL(", ").join(map(sql.Identifier, columns)), sql.Identifier(table)
    )
    connection.execute("SET TIME ZONE 'UTC'")
    return [digest for (digest,) in connection.execute(statement)]


def columns_of(connection, table):
    found = connection.execute(
        "SELECT attname FROM pg_attribute WHERE attrelid = to_regclass(%s) AND attnum > 0 AND NOT attisdropped",
        [table],
    )
    return sorted(name for (name,) in found)


def describe_contents(connection, tables):
    columns = {table: columns_of(connection, table) for table in tables}
    return {
        table: {"columns": " ".join(names), "rows": " ".join(digest_rows(connection, table, names))}
        for table, names in columns.items()
    }


def losses(connection, contents):
    """New tables, columns and rows are no loss."""
    for table, held in contents.items():
        columns = held["columns"].split()
        if gone := sorted(set(columns) - set(columns_of(connection, table))):
            yield f"{table} no longer has {', '.join(gone)}"
        elif lost := set(held["rows"].split()) - set(digest_rows(connection, table, columns)):
            yield f"{table} lost or changed {len(lost)} of its rows"
