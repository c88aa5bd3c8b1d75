"""Words that say little about a prompt's subject, in lower case and without accents, as `fold_text` leaves them."""


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


ENGLISH_FUNCTION_WORDS = word_set("""
a about after all also always am an and any anything are as at be because been before being both but by can
could d did didn do does doesn don dont each else every for from had has have having he her here him his how i
if im in into is isn it its just let ll m may me might mine more most much must my never no nor not now of off
on once only or other our ours out over per re really s same shall she should so some something such t than that
the their them then there these they this those though to too until up us ve very was we were what whats when
where whether which while who whom whose why will with without won would yet you your instead
""")
# A paragraph each: German, Spanish, French, Italian, Portuguese, Dutch, Scandinavian, Polish, Turkish, Indonesian.
_LATIN_FUNCTION_TEXT = """
aber als am an auch auf aus bei bin bis da das dass dem den der des dich die dies diese diesem diesen dieser
dieses dir du ein eine einem einen einer eines es etwas fur gibt habe haben hat ich ihr im immer in ist jetzt
kann kannst kein keine mal man mein meine meinem meinen meiner mich mir mit muss nach nicht nie noch nur oder
ohne sich sie sind so soll uber um und uns unser unsere vom von vor wann warum was welche wenn wer werden wie
will wir wird wo zu zum zur

a ahora al como con cual de del el ella en es esta este esto la las le lo los mas me mi mis no nos nunca o para
pero por puedes que se si siempre sin sobre su sus tambien te tu un una uno y

a ai au aux avec c ce ces cet cette d dans de des du en est et il j jamais je l la le les leur m ma maintenant
mais me mes moi mon n ne notre nous on ou pas peux plus pour qu que quel quelle qui s sans se si sont sur
toujours tu un une vous y

a ai al alla alle c che chi ci come con cosa da dal degli dei del della delle di e gli ha ho i il in l la le lo
ma mi mia mie miei mio nel nella non o ora per piu puoi qual quale questa questo se sempre senza si sono su sul
sulla un una uno

a agora ao as com como da das de do dos e em essa esse esta este isso mais mas me meu minha na nao no nos nunca
o os ou para pode por que se sem sempre sobre um uma voce

aan als dat de deze die dit een en het hoe ik in is je maar met mijn naar niet of ook op te van voor wat zijn

att av de den det du en er ett for har hur i inte jag kan med och og om pa som

co czy dla do i jak jest ktory mi na nie o od sie to w z za

ama bir bu da de icin ile mi nasil ne ve

apa dan dari dengan di ini itu ke saya untuk yang
"""
LATIN_FUNCTION_WORDS = tuple(word_set(language) for language in _LATIN_FUNCTION_TEXT.split("\n\n"))
# Their script tells their language.
NON_LATIN_FUNCTION_WORDS = word_set("""
а без бы в во все всегда вы где да для до его если же за и из или к как какой ли мне мои мы на наш не но о об от
по при с со так теперь только ты у что это этот я або та це що як ان الى او على عن في كيف لا لي ما مع من هذا هذه
هل את של על מה זה और का की के को क्या में से है
""")
FUNCTION_WORDS = ENGLISH_FUNCTION_WORDS.union(*LATIN_FUNCTION_WORDS, NON_LATIN_FUNCTION_WORDS)
# Characters that only hold a Chinese sentence together.
FUNCTION_CHARACTERS = "的了吗呢吧啊我你您他她它们是在和与请把给这那个一么什怎有要不也就都很帮"

# They ask for something without saying what about, so they count for little.
GENERIC_WORDS = word_set("""
add answer ask asking avoid bad best better change check come create day describe do done draft example
explain find first generate get give go going good got help idea include keep kind know last like list long
look make many mean mention need new next one people prepare produce provide put question quick right say
see send short show start suggest sure take tell text thing think three time today try two use used user
using want way well word work write writing wrong brauche erklare erstelle gib mach mache mochte schreib
schreibe zeig zeige crea dame escribe explica haz necesito quiero cree donne ecris explique fais redige veux
dammi dimmi fai mostra scrivi spiega voglio vorrei crie escreva faca preciso maak schrijf napisz yaz даи
напиши нужно объясни покажи сделаи составь اكتب month tomorrow week year yesterday heute morgen woche hoy
manana semana demain semaine domani oggi settimana amanha
hoje viel viele combien cuanto cuantos quanti quanto quantos сколько
завтра сегодня 今天 今日 明天 明日 昨天 现在 所以 多少 需要 可以 如何 时候 问题 上午 下午
""")

PLEASANTRIES = word_set("""
afternoon awesome bye cheers cool evening excellent fine goodbye great hello hey hi lol lot morning nice ok
okay perfect please pls sorry thank thanks thx yeah yep yes bitte dank danke hallo ja nein super vielen
favor gracias hola muchas bonjour beaucoup merci oui plait salut ciao favore grazie mille obrigada obrigado
ola bedankt tack dziekuje merhaba tesekkurler пожалуиста привет спасибо شكرا مرحبا 你好 再见 您好 谢谢 好的 こんにちは
ありがとう 안녕하세요 감사합니다
""")

# They ask for another go at the last answer.
REVISION_WORDS = word_set("""
again alternative another bit briefer bullet bullets casual clearer concise continue detail detailed details
elaborate expand fewer fix formal friendlier friendly half improve informal less little longer paragraph
points polite professional redo rephrase retry reword rewrite sentence sentences shorten shorter simpler
simplify slightly table tone translate version warmer arabic chinese dutch english french german italian
japanese korean polish portuguese russian spanish turkish deutsch englisch formeller kurzer langer nochmal
weiter corto espanol ingles largo otra vez anglais court encore francais ancora breve inglese italiano lungo
curto англииском еще короче подробнее продолжи русском
""")
# They point back at an earlier turn.
POINTING_WORDS = word_set("""
it that them those same again another instead too also one ones more above dasselbe davon dazu noch nochmal
auch eso mismo tambien ca cela meme aussi stesso anche isso mesmo это тоже также еще
""")
# At the start of a turn, they tie it to the one before.
LINKING_WORDS = word_set("""
actually add and but no now only or remove then without jetzt und ahora y et maintenant e ora agora а и теперь 더 다시
""")
# They open a question or a piece of work of its own, even after "and" or "now".
OPENING_WORDS = word_set("a an how what when where who why different else unrelated")
