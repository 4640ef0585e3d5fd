"""Note codes for store format 1."""


def infer_note_code(text: str) -> str:
    """Return the code of a format 1 note. Only codes that affect behaviour are recovered."""
    if text.startswith("PoPS scores predict"):
        return "pops_uninformative" if "no better than chance" in text else "pops_accuracy"
    if text.startswith("No gene tests"):
        return "no_gene_tests"
    return "unclassified"
