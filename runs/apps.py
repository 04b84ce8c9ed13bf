from django.apps import AppConfig


class RunsConfig(AppConfig):
    name = "runs"
    verbose_name = "Helix"
    default_auto_field = "django.db.models.BigAutoField"
