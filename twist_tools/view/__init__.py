"""A page that shows an arm and its scene. Only `stage`, `panel` and `page` import viser."""
