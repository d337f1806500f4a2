"""Reading formats 1 and 2, which have no link bits and know no metric but the error."""

from typing import Any

NO_LINK_BITS = (
    "Some of these results were stored before link bits were counted, so they have no link_bits. "
    "Run them again to get that figure."
)


def migrate(document: dict[str, Any]) -> dict[str, Any]:
    result = dict(document["result"])
    result["cost"] = result["cost"] | {"link_bits": None}
    result["phases"] = {name: cost | {"link_bits": None} for name, cost in result["phases"].items()}
    result["curve"] = [
        point | {"link_bits": None, "uplink_bits": None, "score": point["error"]}
        for point in result.get("curve", ())
    ]
    if result.get("reference_error") is not None:
        result["metric"] = "error"
        result["score"] = result["test_error"]
        result["reference_score"] = result["reference_error"]
        result["commonest_score"] = result["commonest_error"]
    return document | {"result": result}
