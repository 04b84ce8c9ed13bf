from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="run",
            name="restored",
            field=models.BooleanField(default=False, help_text="From a backup, while unfinished."),
        ),
    ]
