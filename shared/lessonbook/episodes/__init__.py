"""Episodes: what an agent tried and what happened. For the library only; the pasteable files hold none of it."""
