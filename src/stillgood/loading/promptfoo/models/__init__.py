"""The providers that are models: from an id and a `config` to the settings that promptfoo would send."""
