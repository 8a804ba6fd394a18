# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# usage, at the top of the tree: awk -f scripts/rooms.awk scripts/rooms FILE...
# Prints each include of the project's own that the table does not allow, and fails if there is one.

function exists(path,    line, found) {
	found = (getline line <path) >= 0
	close(path)
	return found
}

# The innermost folder of the table that holds the file.
function room_of(file,    name, room) {
	for (name in allowed)
		if (index(file, name) == 1 && length(name) > length(room))
			room = name
	return room
}

function may_include(room, path,    beginnings, i) {
	if (room == "" || path ~ /(^|\/)\.\.\//)
		return 0
	for (i = split(allowed[room] " util/", beginnings, " "); i > 0; i--)
		if (beginnings[i] == "*" || index(path, beginnings[i]) == 1)
			return 1
	return 0
}

NR == FNR {
	if (/^[a-z]/)
		folder = $1
	if (!/^#/)
		allowed[folder] = allowed[folder] " " $0
	next
}

# The compiler finds our headers between either kind of bracket.
/^[ \t]*#[ \t]*include[ \t]*[<"]/ {
	split($0, part, /[<>"]/)
	path = part[2]
	if (exists("include/" path))
		path = "include/" path
	else if (/include[ \t]*</ && !exists(path))
		next
	if (!may_include(room_of(FILENAME), path)) {
		print FILENAME ":" FNR ": " path " is in another room; see scripts/rooms"
		status = 1
	}
}

END { exit status }
