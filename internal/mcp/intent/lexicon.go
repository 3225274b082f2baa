package intent

import "strings"

// usage is how often a word in a tool's name is a verb rather than a noun.
type usage uint8

const (
	always  usage = iota // delete, create
	mostly               // update, run: a noun after "get"
	equally              // commit, post: a verb only where no other is
	rarely               // order, label: a verb at most at either end
)

type verb struct {
	effect Effect
	usage  usage
}

var verbs = func() map[string]verb {
	table := map[string]verb{}
	for _, group := range []struct {
		verb
		words string
	}{
		{verb{Reads, always}, `get list read fetch retrieve find search lookup describe show view inspect browse
			count explain summarize summarise analyze analyse compare diff calculate compute estimate validate verify
			check query preview peek explore discover detect ls cat grep whoami is has can`},
		{verb{Destroys, always}, `delete del remove rm rmdir destroy erase purge wipe truncate overwrite revoke terminate
			kill uninstall unlink prune evict expunge discard shred nuke deprovision deregister unregister
			eliminar borrar supprimer löschen loeschen excluir удалить`},
		{verb{Destroys, mostly}, `drop clear reset cancel flush shutdown teardown cleanup`},
		{verb{Destroys, equally}, `trash clean abort rollback revert forget ban expire`},
		{verb{Writes, always}, `create add insert append prepend write modify replace rename mkdir save upsert put assign
			unassign enable disable activate deactivate approve reject dismiss reopen install configure attach detach
			subscribe unsubscribe unfollow unstar unpin unlock unarchive unblock restore restart reboot suspend resume
			provision rotate increment decrement toggle mutate alter persist memorize remember withdraw buy sell pay
			chmod chown mv cp crear modificar actualizar créer modifier erstellen ändern criar создать`},
		{verb{Writes, mostly}, `update set edit move upload patch apply register start stop close grant migrate manage
			mark pause scale upgrade deploy fork clone copy change refund purchase click fill`},
		{verb{Writes, equally}, `commit merge push import sync store archive transfer charge checkout rebase lock block
			pin star follow book schedule submit accept decline confirm init initialize setup reindex ingest login logout
			deposit mint swap new make press drag redeem renew reserve acknowledge escalate mute fix refactor bump`},
		{verb{Writes, rarely}, `order tag label comment record link release like vote rate trade switch complete place`},
		{verb{Executes, always}, `exec execute spawn rerun invoke`},
		{verb{Executes, mostly}, `run launch trigger dispatch`},
		{verb{Executes, equally}, `eval shell bash powershell sudo ssh retry`},
		{verb{Executes, rarely}, `build call terminal cmd command`},
		{verb{Sends, always}, `send publish notify enviar envoyer senden отправить`},
		{verb{Sends, equally}, `post reply forward broadcast invite share tweet emit`},
		{verb{Sends, rarely}, `email mail sms`},
	} {
		for word := range strings.FieldsSeq(group.words) {
			table[word] = group.verb
		}
	}
	return table
}()

func set(words string) map[string]bool {
	members := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		members[word] = true
	}
	return members
}

var (
	conjunctions = set(`and or then`)
	// selectors end the names of parameters that choose what a tool does.
	selectors = set(`action method operation op command verb`)
	// inquiries are things that can be run or sent without changing anything.
	inquiries = set(`query queries search searches select report check checks audit scan analysis lint diagnostic
		diagnostics lookup ping grep explain validation calculation simulation dry readonly traceroute dig whois`)
	// programs are things whose evaluation is execution.
	programs = set(`code script javascript js python shell command commands`)
	// reports end a name that asks about an action: deploy_status, update_history.
	reports = set(`status history info details log logs stats summary plan preview help docs guide options reader`)
	// products are made for the caller without being kept.
	products = set(`summary report chart graph diagram preview plan list overview visualization hash numbers number
		integers string text url query estimate`)
	// vague verbs are as often said of a search or a connection as of a change.
	vague = set(`start stop close run trigger launch manage activate apply`)
	// preamble is what may stand before the verb of a sentence.
	preamble = set(`this the a an it tool function endpoint command operation action method use used using is to will
		can may also allows allow lets let enables you user users agent helps help that which for call please then
		first finally now simply just note warning caution important afterwards additionally`)
	negations = set(`not no never without nothing neither nor cannot doesn don won non instead`)
	// passives lead up to a participle that says what the tool does.
	passives = set(`will gets then also permanently automatically`)
)

// unspacedVerbs are for scripts that put no spaces between words.
var unspacedVerbs = []struct {
	effect Effect
	words  []string
}{
	{Destroys, []string{"删除", "刪除", "清空", "削除", "삭제"}},
	{Writes, []string{"写入", "新建", "添加", "保存", "创建一", "書き込", "作成し", "作成する", "更新し", "更新する"}},
	{Sends, []string{"发送", "送信"}},
}
