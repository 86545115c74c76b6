from photogist.spark.checksums import compute_checksums

ROWS = {
    "base": "(1, 5, NULL), (2, 7, 7), (2, 7, 7)",
    "reordered": "(2, 7, 7), (1, 5, NULL), (2, 7, 7)",
    "moved null": "(1, NULL, 5), (2, 7, 7), (2, 7, 7)",
    "other pair": "(1, 5, NULL), (3, 7, 7), (3, 7, 7)",
}


def test_checksum_depends_on_the_rows_but_not_on_their_order(spark):
    frames = {name: spark.sql(f"VALUES {rows}") for name, rows in ROWS.items()}
    checksums = compute_checksums(frames | {"empty": frames["base"].limit(0)})
    assert (
        checksums["base"] == checksums["reordered"]
        and len({value for value, _ in checksums.values()}) == len(checksums) - 1
    )
    assert (checksums["base"].row_count, checksums["empty"].row_count) == (3, 0)
