"""The database: opening it, its tables and the queries on them."""
