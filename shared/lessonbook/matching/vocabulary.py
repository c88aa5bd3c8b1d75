"""Words that say little about a prompt's subject, in lower case and without accents, as `fold_text` leaves them."""


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


FUNCTION_WORDS = word_set("""
a about after all also always am an and any anything are as at be because been before being both but by can
could d did didn do does doesn don dont each else every for from had has have having he her here him his how
i if im in into is isn it its just let ll m may me might mine more most much must my never no nor not now of
off on once only or other our ours out over per re really s same shall she should so some something such t
than that the their them then there these they this those though to too until up us ve very was we were what
whats when where whether which while who whom whose why will with without won would yet you your instead
aber als auch auf aus bei bin bis da das dass dem den der des dich die dies diese diesem diesen dieser
dieses dir du ein eine einem einen einer eines es etwas fur gibt habe haben hat ich ihr im immer ist jetzt
kann kannst kein keine mal man mein meine meinem meinen meiner mich mir mit nach nicht nie noch nur oder
ohne sich sie sind soll uber um und uns unser unsere vom von vor wann warum welche wenn wer werden wie wir
wird wo zu zum zur ahora al como con cual de del el ella en esta este esto la las lo los mas mi mis nos
nunca para pero por puedes que se siempre sin sobre su sus tambien un una uno y au aux avec ce ces cet cette
dans est et il j jamais je l le les leur ma maintenant mes moi mon ne notre nous ou pas peux plus pour qu
quel quelle qui sans sont sur toujours tu une vous c n ai alla alle che chi ci cosa dal degli dei della
delle di e gli ha ho mia mie miei mio nel nella non ora piu puoi qual quale questa questo sempre senza si
sono sul sulla agora ao com dos em essa esse isso mais meu minha na nao o os pode sem uma voce aan dat deze
dit een het hoe ik maar met mijn naar niet ook te van voor wat zijn att av det ett hur inte jag och og som
co czy dla jak jest ktory od sie w z za ama bir bu icin ile nasil ve apa dan dari dengan ini itu ke saya
untuk yang а без бы в во все всегда вы где да для до его если же за и из или к как какой ли мне мои мы на
наш не но о об от по при с со так теперь только ты у что это этот я або та це що як ان الى او على عن في كيف
لا لي ما مع من هذا هذه هل את של על מה זה और का की के को क्या में से है
""")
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
hoje завтра сегодня 今天 今日 明天 明日 昨天 现在 所以 多少 需要 可以
如何 时候 问题 上午 下午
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
