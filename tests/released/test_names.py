"""Every name that a release offered is still offered, and takes what it took."""

from tests.released.names import commands, openapi, python


def test_every_route_parameter_and_field_is_still_in_the_schema(release, helix):
    assert openapi.breaks(release.snapshot("openapi"), helix.api.get("schema/?format=json")) == []


def test_every_python_name_still_has_a_compatible_signature(release):
    assert python.breaks(release.snapshot("python")) == []


def test_every_command_and_flag_is_still_offered(release, server):
    assert commands.breaks(release.snapshot("commands"), commands.all_commands(server)) == []
