"""Reading a certificate and the case in it, for the engine to recheck."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lemmalab.verify.engine.certificate import SCHEMA, Recheck, recheck_on
from lemmalab.verify.errors import InvalidInput
from lemmalab.verify.files import schema_1
from lemmalab.verify.files.case_files import parse_case
from lemmalab.verify.files.text import read_json

_KEYS = {"claim": str, "verdict": str, "name": str, "case": dict, "witness": dict, "bits": int}


def read_certificate(path: Path) -> dict[str, Any]:
    """The certificate in a file, with its layout checked and nothing else."""
    document = read_json(path, "`lemmalab check --out DIR` writes certificates")
    if not isinstance(document, dict) or type(document.get("schema")) is not int:
        raise InvalidInput(
            f"{path}: is not a certificate, with a schema number; `lemmalab check --out DIR` writes them"
        )
    if not 1 <= document["schema"] <= SCHEMA:
        raise InvalidInput(
            f"{path}: has schema {document['schema']}, and this lemmalab reads 1 to {SCHEMA}; upgrade lemmalab"
        )
    for key, kind in _KEYS.items():
        if not isinstance(document.get(key), kind):
            raise InvalidInput(f"{path}: the key '{key}' is missing or malformed; write the certificate again")
    return document


def recheck_certificate(document: Mapping[str, Any]) -> Recheck:
    """Parses the certificate's case as any case file is parsed, and rechecks the verdict on it."""
    if document.get("schema") == 1:
        document = schema_1.migrated(document)
    try:
        case = parse_case(document["case"], document["name"])
    except InvalidInput as error:
        reason = f"its case is not valid: {error}"
        return Recheck(document["name"], document["claim"], document["verdict"], accepted=False, reason=reason)
    return recheck_on(case, document)
