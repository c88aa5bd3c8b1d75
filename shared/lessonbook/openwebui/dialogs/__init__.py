"""What a person sees and answers in a chat: buttons, the form, cards and toasts."""
