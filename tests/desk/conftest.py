from tests.state_folders import state_of_its_own, state_outside_home  # noqa: F401
