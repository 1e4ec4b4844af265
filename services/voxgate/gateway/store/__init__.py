"""Everything that the gateway keeps in SQL. Functions take the transaction that they run in."""
