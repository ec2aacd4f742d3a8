# Reads records and prints those that are plain English prose, one a line, each after a hash that shuffles them.

BEGIN {
    for (i = 32; i < 127; i++) code[sprintf("%c", i)] = i
}

function hash(text,    i, h) {
    for (i = 1; i <= 100; i++) h = (h * 48271 + code[substr(text, i, 1)]) % 2147483647
    return h
}

{
    text = $0
    gsub(/[ \t\n]+/, " ", text)
    gsub(/\[(1913 Webster|Webster 1913|WordNet|PJC)[^]]*\]/, "", text)  # The dictionary's source notes,
    gsub(/ --[A-Z][A-Za-z. ]*$/, "", text)                              # and its attributions.
    gsub(/:[a-z:]+:`[~!]?/, "", text)                                   # reStructuredText roles.
    gsub(/[`*{}]/, "", text)
    sub(/^ +/, "", text)
    sub(/^([0-9]+\.|Note:|Usage:) (\([A-Za-z. &]+\) )?/, "", text)
    sub(/ +$/, "", text)

    if (length(text) < 200 || length(text) > 1200) next
    if (text !~ /^"?[A-Z]/ || text !~ /[a-z][.?!]?"?[.?!]?$/ || text ~ /[^-A-Za-z0-9 .,;:?!'"()]/) next
    if (gsub(/[a-z ]/, "&", text) < 0.9 * length(text)) next
    printf "%010d %s\n", hash(text), text
}
