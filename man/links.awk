# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# For each name after the first in a page of the given section, prints that name and then the first.

FNR == 1 { page = ""; wanted = FILENAME ~ "[.]" section "$" }
$1 == ".Nd" { wanted = 0 }
wanted && $1 == ".Nm" {
	if (page == "")
		page = $2
	else
		print $2 "\n" page
}
