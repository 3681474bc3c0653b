"""Random text tables, whole and damaged, which both readers must read alike."""

import random


def random_table(choose):
    """A table with the quirks of test_read_tables.py in any mix, its arguments, and the spheres that it holds."""
    separator, mark = choose.choice(
        [(",", "."), (", ", "."), (";", ","), (";", "."), ("\t", ","), (" ", "."), ("\t", ".")]
    )
    spheres = [[choose.randint(1, 9999) / 16 + 1 / 32 for _ in range(4)] for _ in range(choose.randint(1, 5))]
    names, options = list("xyzr"), {}
    header = choose.choice(["", "{}", "{}", "# {}", "#{}", "# Columns: {}"])
    if header or choose.random() < 0.5:
        names += choose.sample(["note", "mass"], choose.randint(0, 2))
        choose.shuffle(names)
        if not header:
            options["columns"] = ",".join("_" if name in ("note", "mass") else name for name in names)
        elif "mass" in names:
            options["channels"] = "mass"

    def cell(name, sphere):
        if name == "note":
            return choose.choice(["a", "größe", '"b, c; d"', '"two\nlines"', '"say ""so"""', "no#3", '""'])
        value = sphere["xyzr".find(name)]
        number = choose.choice(["{}", "{}", "+{}", "{:.10e}", '"{}"', "{:.10E}"]).format(value)
        return number.replace(".", mark).replace("E", "D")

    spell = choose.choice([str, str.upper, "{} (mm)".format, '"{}"'.format][: 3 if "#" in header else 4])
    lines = choose.sample(["Packed bed 3", "Count: 5", "# by hand", "", "Box: 8 x 8 x 8 cm"], choose.randint(0, 2))
    lines.append(header.format(separator.join(map(spell, names))))
    for sphere in spheres:
        lines.append(separator.join(cell(name, sphere) for name in names) + choose.choice(["", "", " ", " # note"]))
        lines += choose.sample(["", "# a note", separator * 3], choose.randint(0, 1))
    return choose.choice(["\n", "\r\n", "\r"]).join(lines), options, spheres


def damaged(text, choose):
    pieces = [
        '"',
        "#",
        "# ",
        ",",
        ";",
        "\t",
        " ",
        "\n",
        ".",
        "-",
        "NA",
        "x",
        "r",
        "0",
        "",
        "",
        "(",
        ": ",
        "Total",
        "\n0,1,2,3\n",
    ]
    for _ in range(choose.randint(1, 3)):
        at = choose.randrange(len(text) + 1)
        text = text[:at] + choose.choice(pieces) + text[at + choose.choice([0, 0, 1, 4, 20]) :]
    return text


def gist(outcome):
    """All but the wording."""
    return outcome.refusal is None, outcome.spheres, outcome.more


def test_random_tables_are_read_rightly_and_damaged_ones_alike(by_daemon, by_python, request):
    choose, verdicts = random.Random(request.config.getoption("seed")), set()
    for _ in range(150):
        text, options, spheres = random_table(choose)
        ours, theirs = by_python(text, **options), by_daemon(text, **options)
        assert (ours.refusal, ours.spheres, gist(ours)) == (None, spheres, gist(theirs)), (text, options)
        text = damaged(text, choose)
        ours, theirs = by_python(text, **options), by_daemon(text, **options)
        assert gist(ours) == gist(theirs), (text, options, ours.refusal, theirs.refusal)
        verdicts.add(ours.refusal is None)
    assert verdicts == {True, False}
