"""Hooks for Claude Code."""
