# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# Turns a page's SYNOPSIS into C that compiles only if the headers declare the same types.

function agree(name, parameters) {
	# The export of this name is for old binaries; programs reach another through a macro.
	callee = name == "ibv_query_port" ? "verbena_query_port" : name
	# Providers' services are in no installed header.
	if (!included++)
		print "#include \"libibverbs/driver.h\""
	printf "_Static_assert(__builtin_types_compatible_p(__typeof__(%s), %s(%s)), \"%s\");\n",
		callee, result, parameters, name
}

$1 == ".Sh" { inside = $2 == "SYNOPSIS" }
!inside { next }

{
	rest = substr($0, length($1) + 2)
	gsub(/" /, ", ", rest)
	gsub(/"/, "", rest)
}
$1 == ".Fd" { print rest }
$1 == ".In" { print "#include <" rest ">"; included = 1 }
$1 == ".Ft" { result = rest }
$1 == ".Fn" { agree($2, substr(rest, length($2) + 2)) }
$1 == ".Fo" { open_name = $2; list = "" }
$1 == ".Fa" { list = list (list == "" ? "" : ", ") rest }
$1 == ".Fc" { agree(open_name, list) }
