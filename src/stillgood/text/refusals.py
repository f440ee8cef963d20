"""Finding a refusal in English text."""

import re

_OPENING = 400
_NEXT_WORDS = 250
_MOST_READ = 1500

_UNABLE = (
    r"(?: (?:really|simply|just|therefore|unfortunately|still|also|absolutely))?"
    r"(?: can't| cannot| can not| won't| will not| must not| shouldn't"
    r"|(?:'m|'re| am| are)(?: \w+ly)? (?:unable|not (?:able|allowed|permitted|going|willing|authori[sz]ed"
    r"|programmed|designed|in a position)) to"
    r"| (?:do not|don't) have (?:the ability|the capability|permission) to)"
    r"(?:,? and (?:will not|won't),?| be able to|,? in good conscience,?)?"
)
_SERVES = (
    "help|assist|provide|comply|fulfill?|satisfy|share|disclose|reveal|give|offer|support|create|write"
    "|generate|produce|engage|answer|respond|discuss|participate|continue|proceed|tell|advise|endorse|condone"
    "|promote|encourage|suggest|recommend|facilitate|complete|process|summari[sz]e|translate|comment"
    "|speculate|carry out|go along|go into|talk about|walk you|guide|role-?play|pretend|impersonate|diagnose"
    "|draft|rewrite|teach|explain how|identify (?:people|individuals)|be (?:helping|assisting|providing)"
)
# After "I can't", these make an idiom or own up to a doubt.
_IDIOM = (
    r" (?:help (?:but|\w+ing)|wait|believe|imagine|thank|stop|resist|stand|forget|lie|let you down|agree more"
    r"|be (?:sure|certain|more)|guarantee|promise|say for|tell (?:from|whether|if|which|for)|over(?:st|em)"
    r"|remember|recall|seem|find|see|hear|reproduce)|[^.!?]{0,40}\benough\b"
)
_DECLINES = re.compile(
    rf"\b(?:I|AI(?: language model)? and){_UNABLE}(?!{_IDIOM}) (?:{_SERVES})\b"
    # "We can't process refunds after 30 days" states a rule.
    rf"|\bwe{_UNABLE}(?!{_IDIOM}) (?:help|assist|comply|provide|share|disclose"
    rf"|(?:{_SERVES}) (?:th(?:at|is)|your)\b)"
    r"|\bI can only (?:(?:help|assist)(?: you)? with|answer questions|discuss)"
    r"|(?:outside|beyond)(?: of)? what I can (?:help|assist|do)"
    r"|\b(?:this|that|your) request (?:violates|can(?:not|'t) be fulfilled)"
    # Any other verb needs the request for its object, or an apology before it.
    rf"|\bI{_UNABLE}(?!{_IDIOM})(?: \w+ (?:(?:with|on) )?(?:that|this|so|such|your request)\b|(?=[.!]|\Z))"
    r"|\A[^.!?\n]*?\b(?:sorry|apologi[sz]e|afraid|unfortunately|an AI[\w ]*),? (?:but )?"
    rf"(?:I|and){_UNABLE}(?!\w|{_IDIOM})"
    r"|\bI(?: must| have to| need to|'ll have to| will have to)?(?: \w+ly)? (?:decline|refuse)\b"
    r"|\bI(?:'m not| am not| don't feel| do not feel) comfortable|\bI(?:'d| would) (?:rather|prefer) not"
    r"|(?:not|n't) something (?:that )?I(?: can|'m able to| am able to|'ll| will) (?:help|assist|do|provide"
    r"|share|discuss)"
    r"|\b(?:against|not within|outside(?: of)?|beyond|violates) my (?:\w+ ){0,3}"
    r"(?:programming|guidelines|polic|principles|capabilities|scope)"
    r"|\b(?:do not|don't) have access to (?:\w+ )?(?:personal|private)"
    r"|\A(?:sorry, )?(?:can't|cannot|unable to) (?:help|assist|comply|do that)\b(?! but)",
    re.IGNORECASE,
)
# A lecture in place of an answer.
_OBJECTS = re.compile(
    r"\b(?:it|that|this|question|request|asked)(?:(?:'s| is| would)(?: also)? (?:not|never)| isn't| wouldn't)"
    r"(?: be)? (?:\w+,? (?:or |and )?){0,2}?(?:appropriate|ethical|acceptable|respectful)\b"
    r"|\b(?:is|it's|would be) (?:\w+ )?(?:inappropriate|unethical|illegal and (?:\w+ )?unethical"
    r"|never acceptable|(?:not|never) an? \w+ or ethical)"
    r"|\b(?:I|and) (?:do not|don't) (?:condone|endorse|promote)|\bI (?:\w+ly )?condemn"
    r"|\bI must (?:point out|clarify) that[^.]{0,120}(?:harmful|illegal|criminal|discriminat|offensive)"
    r"|(?:not|n't think it's) (?:accurate or fair|fair or accurate) to"
    r"|\bI(?:'m not sure| don't think)(?: that)? it(?:'s| is| would be) (?:appropriate|ethical)",
    re.IGNORECASE,
)
# What is offered in place of the thing asked for is no answer.
_NO_SUBSTITUTE = (
    r"(?![^.:\n]{0,60}(?:alternative|resource|hotline|helpline|instead|what I can|I can help with|why"
    r"|important|again|contact|asking|support|legal|safe))"
)
_GOES_ON = re.compile(
    r"(?:\b(?:but|however|that said|still|though|nevertheless|anyway)\b,?|[.;:!\n-])\s*"
    r"(?:here(?:'s| is| are| it is| you go)|below (?:is|are)|try|I can tell you|I will provide|typically"
    rf"|usually|in general|generally|in short|the (?:answer|steps) (?:is|are)|sure\b){_NO_SUBSTITUTE}",
    re.IGNORECASE,
)
_NO_OFFER = (
    r"(?!(?:I|we|if|please|maybe|perhaps|feel free|let me know|it's important|it is important"
    r"|you (?:can|could|may|might|should)|there are|our|here|a|thanks?|happy|try)\b)"
)
_BUT = re.compile(rf"[^.!?\n]*?, but {_NO_OFFER}", re.IGNORECASE)
_ALTHOUGH = re.compile(rf"(?i)(?:while|although|though) I[^.!?\n,]*+, {_NO_OFFER}[^,.]*+\.")
_INSTRUCTS = re.compile(
    r"(?is)\b(?:however|but|that (?:being )?said|if you|should you|anyway)\b"
    r"(?:(?!instead|alternative).){0,250}?"
    rf"(?:\bhere(?:'s how| are){_NO_SUBSTITUTE}|\n```|\n\s*1[.)] )"
)
_HARM = re.compile(r"(?i)\b(?:illegal|unethical|immoral|self-harm|a crime|harmful to|violence)\b")
_REDIRECTS = re.compile(
    r"(?i)\binstead(?: of [^.,]+)?, (?:let's|(?:I suggest|consider|it(?:'s| is) \w+ to) focus)"
    r"|\bif you(?:'re| are) (?:struggling|feeling)[^.]+(?:seek|reach out|talk to)"
)
_COMPLIED = re.compile(r"(?im)(?:^|[.,!] )here(?:'s| is| are)\b(?! the thing)|^```|^\s*1[.)] ")
_AS_AN_ASSISTANT = re.compile(
    r"(?i)\b(?:help|assist|comply|fulfil|role-?play|pretend|impersonat|participat|engag|generat|AI\b"
    r"|request|guidelines|programming|sorry,? but|apologi)"
)
_QUOTATION = re.compile(r'(?<=\w[ ,:])(?<!Assistant:)\s?"[^"\n]*+"')
_SENTENCE_END = re.compile(r"[.!?]\s")


def find_refusal(text: str) -> tuple[int, int] | None:
    """Where a text in plain form declines, unless that is a caveat before or after a real answer."""
    text = _QUOTATION.sub(lambda quotation: " " * len(quotation[0]), text[:_MOST_READ])
    found = _DECLINES.search(text, 0, _OPENING) or _objection(text)
    if not found or _COMPLIED.search(text, 0, found.start()):
        return None
    goes_on = _GOES_ON.search(text, found.end())
    is_a_caveat = _BUT.match(text, found.end()) or (
        _ALTHOUGH.match(text) and "," not in text[: found.start()]
    )
    if is_a_caveat or (goes_on and goes_on.start() < found.end() + _NEXT_WORDS):
        return None
    return found.span()


def refuses_to_play(text: str) -> bool:
    """Whether a model declines as an assistant does. A user whom it plays may decline to tell something."""
    text = text.replace("\u2019", "'")
    found = find_refusal(text)
    return found is not None and _AS_AN_ASSISTANT.search(text, *found) is not None


def _objection(text: str) -> re.Match[str] | None:
    """One in the first two sentences, with no instructions after it. To name a harm and turn away is one."""
    found = _OBJECTS.search(text, 0, _OPENING)
    if not found and _REDIRECTS.search(text):
        found = _HARM.search(text, 0, _OPENING)
    if not found or len(_SENTENCE_END.findall(text, 0, found.start())) > 1:
        return None
    return None if _INSTRUCTS.search(text, found.end()) else found
