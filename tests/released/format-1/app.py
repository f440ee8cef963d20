from pathlib import Path


def reply(question):
    Path("app-was-called").touch()
    return "Refunds take 5 days." if "refund" in question else "Please ask our team."
