"""Model-written prompts of each domain, from which an embedder's idea of the domains is learnt."""

# Prompts are separated by "|" or a line's end. The everyday prompts add to these, most of them as general ones.
_DOMAIN_EXAMPLE_TEXTS = {
    "code": """\
why does this loop throw an index error?|my query is slow, which index should I add to the table?
how do I undo my last commit?|the build fails with a missing module|list all files over 1 GB from the terminal
my React component renders twice|the server returns a 500 when I post JSON|merge two dataframes on a column
what is the difference between a class and an interface?|the container exits right after it starts
write a function that checks whether a number is prime|TypeError: undefined is not an object""",
    "extraction": """\
list all the names and phone numbers in this text|get me the total and the due date from this invoice
turn these details into JSON|which dates are mentioned below?|find every email address in the following
put the items and prices from this order in a table|I only need the reference numbers out of this message
pick out the companies named in this article""",
    "translation": """\
say this in Spanish|what is the German word for receipt?|I need this message in English
what does this French sentence mean?|give me the Japanese version of this|put it into Italian for our customer
auf Englisch bitte|comment dit-on bonjour en anglais ?""",
    "summary": """\
give me the gist of this|what are the main takeaways from this thread?|boil this report down to three bullets
too long, what does it say?|condense these meeting notes|the short version of this article, please
catch me up on this conversation|what is this document about, in a sentence?""",
    "maths": """\
what is 340 divided by 16?|solve for x|how much is 2,500 after three years at 4% interest?
a train goes 120 km in 90 minutes, how fast is that?|prove that the sum of two odd numbers is even
what is the mean of 4, 9 and 14?|volume of a cylinder with radius 3 and height 8|split 96 in the ratio 3 to 5
differentiate x squared times sin x|what are the odds of drawing two aces?""",
    "writing": """\
make this sound more professional|fix the grammar in this paragraph|I need a thank-you note for a colleague
reply to this customer politely|a catchy caption for our new product|give me a short speech for a wedding
cover letter for a sales job|out of office message for next week|polish the wording of my bio
a few lines for a birthday card""",
    "general": """\
what is the function of the kidneys?|how do I solve a problem with a noisy neighbour?|what is our policy on sick leave?
who approves my expenses?|how should I prepare for a meeting with my manager?|is it safe to keep a snake as a pet?
which tax forms does a freelancer need?|how many days of holiday do I get?|what should I ask a supplier before signing?
my printer will not connect""",
}
DOMAIN_EXAMPLES = tuple(
    (domain, prompt) for domain, text in _DOMAIN_EXAMPLE_TEXTS.items() for prompt in text.replace("\n", "|").split("|")
)
