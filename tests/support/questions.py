"""Questions whose cost is known."""

EASY = {"symbols": {"n": {"min": 2}}, "expr": "n > 1"}

# True, and beyond every stage, so it takes as long as it is given.
ENDLESS = {"symbols": dict.fromkeys("abc", "1.."), "expr": "a**3 + b**3 != c**3"}
FOR_EVER = {**ENDLESS, "timeout_ms": 600_000}


def for_z3(salt=0):
    """It varies, and only Z3 finds where it is true. Each salt gives another request."""
    return {
        "symbols": {**dict.fromkeys("abc", "0.."), f"unused{salt}": "0"},
        "expr": "1009*a + 2003*b + 3001*c == 60000123 and a > b + 777 and b > c + 555 and c > 99",
        "timeout_ms": 20_000,
    }


def serves(client):
    return client.call("decide", **EASY, timeout_ms=20_000)["verdict"] == "true"
