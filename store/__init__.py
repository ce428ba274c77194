"""SQLite: schema, migrations and queries. The only place with SQL."""
