"""Labels that a result's `method` may start with."""

NOT_REENTRANT = "not reentrant"  # on `static_bytes`, where a call writes that data
