import click


@click.command("schema")
def command() -> None:
    """Print the JSON Schema of the suite file, for editors."""
    import json

    from stillgood.loading.json_schema import suite_schema

    click.echo(json.dumps(suite_schema(), indent=2))
