"""CSIDH's published vectors, as the records of a .rsp file."""

import json

from support import shared_file


def circl_vectors(status):
    vectors = json.loads(shared_file("data/csidh-512/circl.json").read_text())["Vectors"]
    return [vector for vector in vectors if vector["status"] == status]


def circl_record(vector):
    """Its secrets are nibbles."""
    secret = bytes(((int(digit, 16) ^ 8) - 8) % 256 for digit in vector["Pr1"])
    names = {"pk": "Pk1", "peer": "Pk2", "ss": "Ss"}
    return {"sk": secret} | {key: bytes.fromhex(vector[name]) for key, name in names.items()}


def published_records():
    """highctidh's two, then circl's six."""
    exchange = json.loads(shared_file("data/csidh-512/highctidh.json").read_text())
    records = []
    for own, other in (("alice", "bob"), ("bob", "alice")):
        names = {"sk": f"{own}_private", "pk": f"{own}_public", "peer": f"{other}_public", "ss": "shared"}
        records.append({key: bytes.fromhex(exchange[name]) for key, name in names.items()})
    return [*records, *map(circl_record, circl_vectors("valid"))]


def refused_keys():
    return [bytes.fromhex(vector["Pk2"]) for vector in circl_vectors("invalid_public_key2")]


def write_rsp(path, records):
    paragraphs = (
        f"count = {count}\n" + "".join(f"{key} = {value.hex().upper()}\n" for key, value in record.items())
        for count, record in enumerate(records)
    )
    path.write_text("\n".join(paragraphs))
    return path
