# Every run reads this file. README.md lists the settings, whose defaults are the full replication.
scale: paper
