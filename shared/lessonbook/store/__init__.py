"""The database: opening it, its tables, its migrations and all the SQL, behind named queries."""
