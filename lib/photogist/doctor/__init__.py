"""`photogist doctor`: checks of the environment that a build needs."""
