#include "guards/base/strings.h"

#include <string.h>

char *sg_cut(char **rest, const char *separator) {
    char *first = *rest;
    char *found = strstr(first, separator);
    if (found)
        *found = '\0';
    *rest = found ? found + strlen(separator) : NULL;
    return first;
}

char *sg_trim(char *text) {
    static const char blanks[] = " \t\n";
    text += strspn(text, blanks);
    size_t length = strlen(text);
    while (length && strchr(blanks, text[length - 1]))
        length--;
    text[length] = '\0';
    return text;
}

size_t sg_word_length(const char *text) {
    size_t length = 0;
    while (sg_is_word(text[length]))
        length++;
    return length;
}

void sg_say_once(sg_work *work, sg_strings *sentences, const char *sentence) {
    sg_tick(work, sentences->count);
    for (size_t i = 0; i < sentences->count; i++)
        if (strcmp(sentences->items[i], sentence) == 0)
            return;
    SG_PUSH(work, *sentences, sentence);
}

typedef struct entry {
    const char *name;
    const void *value;
} entry;

static entry *find(const sg_names *names, const char *name, uint64_t hash) {
    sg_probe probe = sg_table_probe(&names->table, hash);
    for (entry *found; (found = (entry *)sg_probe_next(&probe));)
        if (strcmp(found->name, name) == 0)
            return found;
    return NULL;
}

void *sg_names_get(const sg_names *names, const char *name) {
    const entry *found = find(names, name, sg_hash_bytes(name, strlen(name)));
    return found ? (void *)found->value : NULL;
}

void sg_names_set(sg_work *work, sg_names *names, const char *name, const void *value) {
    uint64_t hash = sg_hash_bytes(name, strlen(name));
    entry *found = find(names, name, hash);
    if (!found) {
        found = SG_NEW(work, entry, 1);
        sg_table_add(work, &work->arena, &names->table, hash, found);
    }
    *found = (entry){name, value};
}
