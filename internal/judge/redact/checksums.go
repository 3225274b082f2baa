package redact

import "strings"

func luhn(n []byte) bool {
	sum := 0
	for i := range n {
		d := int(n[len(n)-1-i] - '0')
		if i%2 == 1 {
			d = d*2%10 + d/5
		}
		sum += d
	}
	return digits.all(n) && sum%10 == 0
}

// weighted sums the leading digits of n, each times its weight.
func weighted(n []byte, weights ...int) int {
	sum := 0
	for i, weight := range weights {
		sum += weight * int(n[i]-'0')
	}
	return sum
}

func validCPF(n []byte) bool {
	return weighted(n, 10, 9, 8, 7, 6, 5, 4, 3, 2)*10%11%10 == int(n[9]-'0') &&
		weighted(n, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2)*10%11%10 == int(n[10]-'0') && !isMadeUpNumber(n)
}

func validChineseID(n []byte) bool {
	return "10X98765432"[weighted(n, 7, 9, 10, 5, 8, 4, 2, 1, 6, 3, 7, 9, 10, 5, 8, 4, 2)%11] == n[17]
}

func validNHS(n []byte) bool { return weighted(n, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1)%11 == 0 }

func validBSN(n []byte) bool { return weighted(n, 9, 8, 7, 6, 5, 4, 3, 2, -1)%11 == 0 }

func validPESEL(n []byte) bool { return weighted(n, 1, 3, 7, 9, 1, 3, 7, 9, 1, 3, 1)%10 == 0 }

func validDNI(n []byte) bool {
	return "TRWAGMYFPDXBNJZSQVHLCKE"[weighted(n, 1e7, 1e6, 1e5, 1e4, 1e3, 100, 10, 1)%23] == n[8]
}

// verhoeff multiplies the permuted digits in the symmetry group of a pentagon.
func verhoeff(n []byte) bool {
	if !digits.all(n) {
		return false
	}
	product := 0
	for i := range n {
		d := int(n[len(n)-1-i] - '0')
		for range i % 8 {
			d = int("1576283094"[d] - '0')
		}
		turn := d % 5
		if product >= 5 {
			turn = 5 - turn
		}
		product = (product+turn)%5 + 5*((product/5+d/5)%2)
	}
	return product == 0
}

// ibanCountries lists the countries by the length of their IBANs.
var ibanCountries = [...]string{
	15: "NO", 16: "BE", 18: "DK FI FO GL NL", 19: "MK SI", 20: "AT BA EE KZ LT LU XK", 21: "CH HR LI LV",
	22: "BG BH CR DE GB GE IE ME RS VA", 23: "AE GI IL IQ", 24: "AD CZ ES MD PK RO SA SE SK TN VG", 25: "PT",
	26: "IS TR", 27: "FR GR IT MC MR SM", 28: "AL AZ BY CY DO GT HU LB PL SV", 29: "BR EG PS QA UA",
	30: "JO KW MU", 31: "MT SC", 32: "LC", 33: "RU",
}

func ibanLength(country []byte) int {
	for length, countries := range ibanCountries {
		if strings.Contains(countries, string(country)) {
			return length
		}
	}
	return 0
}

// ibanEnd returns the end of the valid IBAN at start, or 0.
func ibanEnd(text []byte, start int) int {
	if !uppers[byteAt(text, start)] || !uppers[byteAt(text, start+1)] || !digits[byteAt(text, start+3)] || alnums[byteAt(text, start-1)] {
		return 0
	}
	var buffer [len(ibanCountries)]byte
	plain, end := buffer[:0], start
	for length := ibanLength(text[start : start+2]); len(plain) < length; end++ {
		if byteAt(text, end) == ' ' && len(plain)%4 == 0 {
			end++
		}
		c := byteAt(text, end)
		if !digits[c] && !uppers[c] {
			return 0
		}
		plain = append(plain, c)
	}
	remainder := 0
	for i := range plain {
		if c := plain[(i+4)%len(plain)]; digits[c] {
			remainder = (remainder*10 + int(c-'0')) % 97
		} else {
			remainder = (remainder*100 + int(c-'A') + 10) % 97
		}
	}
	return when(remainder == 1 && !alnums[byteAt(text, end)], end)
}
