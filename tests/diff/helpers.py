import json

import loaders

PAIRS = [
    ("The train leaves at noon.", "Der Zug fährt mittags ab."),
    ("My sister keeps three goats.", "Meine Schwester hält drei Ziegen."),
    ("Nobody answered the phone.", "Niemand ging ans Telefon."),
    ("We painted the kitchen yellow.", "Wir haben die Küche gelb gestrichen."),
    ("It snowed all through April.", "Es schneite den ganzen April."),
    ("Could you lend me a pencil?", "Könntest du mir einen Bleistift leihen?"),
    ("This bridge was built in wartime.", "Diese Brücke wurde im Krieg gebaut."),
    ("Her uncle repairs old clocks.", "Ihr Onkel repariert alte Uhren."),
]
OTHER = ("Bananas grow quickly here.", "Bananen wachsen hier schnell.")


def lines(path, rows, header=None):
    """Write rows of cells as a TSV, rows of dicts as JSON Lines, and strings as they are."""
    path.parent.mkdir(parents=True, exist_ok=True)
    spell = {str: str, dict: json.dumps}
    rows = [*([header] if header else []), *rows]
    path.write_text("".join(spell.get(type(row), "\t".join)(row) + "\n" for row in rows), "utf-8")
    return path


def between(folder, old, new, name="train.tsv", header=None, **options):
    paths = (lines(folder / side / name, rows, header) for side, rows in (("old", old), ("new", new)))
    return loaders.diff(*paths, **options)


def found(result):
    """Each change as its sort, its old line and its new line."""
    return [(c.sort, c.old and c.old.line, c.new and c.new.line) for c in result.rows]
